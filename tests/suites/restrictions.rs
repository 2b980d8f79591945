//! What reads as a restriction is obeyed, or the file does not load.

use serde_json::json;
use solana_sdk::account::Account;
use solana_sdk::pubkey::Pubkey;
use tests::{Json, Project, Reply, Upstream, payment, stranger};

const ROOMY: &str = "limits:\n  - {max: 100 USDC, window: 24h}\n  - {max: 5 SOL, window: 24h}\n";

/// A project whose sandbox has started.
fn started(policy: &str) -> Project {
    let project = Project::with_policy(ROOMY);
    project.call("x402_query_balance", json!({})).result();
    project.configure("policy.yaml", policy);
    project
}

#[test]
fn a_tool_that_can_spend_loads_with_no_key_that_nothing_reads() {
    let project = started(ROOMY);
    for (text, help) in [
        ("confg: {recipient: a}", "did you mean `config`?"),
        ("recipient: a", "move it under `config`"),
        ("max_amount: 1 USDC", "move it under `config`"),
        ("only_for: a", "takes no unknown key"),
        ("config: {recipent: a}", "did you mean `recipient`?"),
        ("config: {url: 'https://a.test'}", "remove it"),
        ("config: {max_amount: ''}", "config.max_amount"),
        ("config: {max_amount: 1}", "config.max_amount"),
        ("config: {idempotency_key: 'invoice-{number}'}", "declare it under `parameters`"),
        ("parameters: [{name: recipent, enum: [a]}]", "did you mean `recipient`?"),
        ("parameters: [{name: recipient, one_of: [a]}]", "one_of"),
        ("parameters: [{name: amount, maximum: 5}]", "max_amount"),
        ("config_schema: {properties: {recipient: {cosnt: a}}}", "did you mean `const`?"),
        ("config_schema: {properties: {recipent: {const: a}}}", "did you mean `recipient`?"),
        ("config_schema: {properties: {amount: {maximum: 1}}}", "max_amount"),
        ("annotations: {read_only: true}", "is not true of a tool that pays"),
        ("enabled: false", "write `expose: false`"),
    ] {
        project.configure("tools/base.yaml", &format!("executor_id: x402_pay\n{text}"));
        project.configure("tools/heir.yaml", "executor_id: base");
        project.bursar().run(&["check"]).exits(1).says(&[".ai/tools/base.yaml:2", help]);
        for tool in ["base", "heir"] {
            project.call(tool, payment("1 USDC", stranger(), "key")).failure();
        }
    }
    assert_eq!(project.cluster().transactions(), 0);

    let closed = "input_schema: {properties: {amount: {}}, additionalProperties: false}";
    project.configure("tools/base.yaml", &format!("executor_id: x402_pay\n{closed}"));
    let error = project.call("heir", payment("1 USDC", stranger(), "key")).error("INVALID_INPUT");
    assert_eq!(error["details"]["accepted_arguments"], json!(["amount"]));

    project.configure("tools/base.yaml", "executor_id: x402_pay\nversion: 2\ntags: [a]\nauthor: b");
    project.call("heir", payment("1 USDC", stranger(), "key")).result();
}

#[test]
fn max_amount_caps_a_transfer() {
    let (project, vendor) = (started(ROOMY), stranger());
    project.configure("tools/tip.yaml", "executor_id: x402_pay\nconfig: {max_amount: 1 USDC}");
    project.call("x402_initialize_payment", payment("60 USDC", vendor, "opened")).result();
    for (amount, key) in [("1.000001 USDC", "a"), ("1 SOL", "b"), ("60 USDC", "opened")] {
        project.call("tip", payment(amount, vendor, key)).error("POLICY_VIOLATION").assert_has(
            json!({
                "details": {"policy_name": "max_amount_exceeded"},
                "failed_at": {"config_path": ".ai/tools/tip.yaml", "line": 2},
                "effect": "none",
            }),
        );
    }
    project.call("tip", payment("1 USDC", vendor, "a")).result();
    assert_eq!((project.cluster().usdc(vendor), project.cluster().transactions()), (1_000_000, 1));
}

#[test]
fn an_empty_list_means_nobody() {
    let project = started(ROOMY);
    for list in ["[]", "null"] {
        project.configure("policy.yaml", &format!("{ROOMY}recipients: {{allow: {list}}}"));
        let error = project.call("x402_pay", payment("1 USDC", stranger(), "key")).failure();
        assert_eq!(error["details"]["policy_name"], "recipient_not_allowed");
    }
    project.configure("policy.yaml", ROOMY);
    for agents in ["agents: {}", "agents:"] {
        project.configure("bursar.yaml", agents);
        project.call("x402_pay", payment("1 USDC", stranger(), "key")).error("TOOL_NOT_FOUND");
    }
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn a_limit_that_could_never_apply_stops_all_payments() {
    let project = started(ROOMY);
    project
        .configure("bursar.yaml", "agents: {default: {tools: ['*']}, 'research-*': {tools: []}}");
    for (limit, help) in [
        ("window: 1m", "write `1min` or `month`"),
        ("window: 6 m", "write `6min` or `180d`"),
        ("when: {tool: x402_pya}", "did you mean `x402_pay`?"),
        ("when: {tool: x402_query_balance}", "no tool that pays"),
        ("when: {host: '*.exmaple.com'}", "did you mean `*.example.com`?"),
        ("when: {tool: x402_pay, host: a.example.com}", "name `x402_fetch`"),
        ("when: {agent: 'reserch-*'}", "did you mean `research-*`?"),
        ("when: {agent: 'default, research-1'}", "write `[default, research-1]`"),
    ] {
        let policy =
            format!("{ROOMY}  - {{max: 1 USDC, {limit}}}\nhosts: {{allow: '*.example.com'}}");
        project.configure("policy.yaml", &policy);
        project.bursar().run(&["check"]).exits(1).says(&[".ai/policy.yaml:4", help]);
        let error = project.call("x402_pay", payment("2 USDC", stranger(), "key"));
        assert_eq!(error.error("CONFIG_VALIDATION_ERROR")["failed_at"]["line"], 4, "{limit}");
    }
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn renaming_a_tool_does_not_free_it_of_its_limit() {
    let project = started(&format!("{ROOMY}  - {{max: 1 USDC, when: {{tool: tip}}}}"));
    project.configure("tools/tip.yaml", "executor_id: x402_pay");
    let mut client = project.serve();
    client.call("tip", payment("2 USDC", stranger(), "key")).error("POLICY_VIOLATION");
    project.configure("tools/tip.yaml", "tool_id: gift\nexecutor_id: x402_pay");
    client.call("gift", payment("2 USDC", stranger(), "key")).error("CONFIG_VALIDATION_ERROR");
}

#[test]
fn both_routes_of_a_transfer_meet_one_limit() {
    for limit in
        ["when: {tool: x402_pay}", "when: {tool: x402_authorize_transaction}", "each: tool"]
    {
        let project = started(&format!("{ROOMY}  - {{max: 3 USDC, window: 24h, {limit}}}"));
        project.call("x402_pay", payment("2 USDC", stranger(), "a")).result();
        project
            .call("x402_initialize_payment", payment("2 USDC", stranger(), "b"))
            .error("POLICY_VIOLATION");
    }
}

#[test]
fn a_tool_that_fixes_its_url_takes_only_what_it_declares() {
    let api = Upstream::new(|_| Reply::With("200 OK", "{}".into()));
    let project = started(&format!("{ROOMY}hosts: {{allow: 127.0.0.1}}"));
    let config = format!(
        "url: '{}/{{city}}', auth: {{type: bearer, token: secret}}, purpose: '{{purpose}}'",
        api.url()
    );
    let tool =
        format!("executor_id: x402_fetch\nconfig: {{{config}}}\nparameters: [{{name: city}}]");
    project.configure("tools/forecast.yaml", &tool);

    let order = json!({"city": "Oslo", "idempotency_key": "key"});
    let error =
        project.call("forecast", order.with(json!({"method": "DELETE"}))).error("INVALID_INPUT");
    assert_eq!(
        error["details"]["accepted_arguments"],
        json!(["idempotency_key", "purpose", "budget", "city"])
    );
    project.call("forecast", order).result();
    assert_eq!(api.requests().len(), 1);
}

#[test]
fn a_rule_that_names_a_token_account_binds_its_owner() {
    let project = started(ROOMY);
    let (cluster, [denied, limited, unborn]) = (project.cluster(), [(); 3].map(|()| stranger()));
    let (sandbox, usdc) = (cluster.sandbox(), cluster.sandbox().usdc_mint());
    // One account is at an address that does not follow from its owner's, and one is yet to be made.
    let account = |owner| sandbox.fund_token_account(&owner, &usdc, 0).unwrap();
    let elsewhere = stranger();
    sandbox.set_account(&elsewhere, &sandbox.account(&account(denied)).unwrap().unwrap()).unwrap();
    let future = account(unborn);
    sandbox.set_account(&future, &Account::default()).unwrap();
    let limit =
        format!("  - {{max: 1 SOL, window: 24h, when: {{recipient: {}}}}}", account(limited));
    project.configure(
        "policy.yaml",
        &format!("{ROOMY}{limit}\nrecipients: {{deny: [{elsewhere}, {future}]}}"),
    );

    for (amount, owner) in
        [("1 SOL", denied), ("1 USDC", denied), ("1 SOL", unborn), ("2 SOL", limited)]
    {
        project.call("x402_pay", payment(amount, owner, "key")).error("POLICY_VIOLATION");
    }
    project.call("x402_pay", payment("1 SOL", limited, "a")).result();
    project.call("x402_pay", payment("0.5 SOL", limited, "b")).error("POLICY_VIOLATION");
    assert_eq!(cluster.transactions(), 1);
}

#[test]
fn a_programs_account_is_refused_and_an_empty_vault_is_paid() {
    let project = started(ROOMY);
    let (cluster, program) = (project.cluster(), stranger());
    let (sandbox, usdc) = (cluster.sandbox(), cluster.sandbox().usdc_mint());
    let [multisig, vault] =
        [b"multi", b"vault"].map(|seed| Pubkey::find_program_address(&[seed], &program).0);
    sandbox.set_account(&multisig, &Account::new(10_000_000, 200, &program)).unwrap();
    let its_account = sandbox.fund_token_account(&multisig, &usdc, 0).unwrap();
    for (amount, recipient) in [("1 SOL", multisig), ("1 USDC", multisig), ("1 USDC", its_account)]
    {
        let error =
            project.call("x402_pay", payment(amount, recipient, "key")).error("INVALID_RECIPIENT");
        assert_eq!(error["details"]["reason"], "program_owned");
    }

    project.call("x402_pay", payment("1 USDC", vault, "key")).error("INVALID_RECIPIENT");
    sandbox.fund_token_account(&vault, &usdc, 0).unwrap();
    project.call("x402_pay", payment("1 USDC", vault, "key")).result();
    assert_eq!(
        (cluster.usdc(vault), cluster.lamports(vault), cluster.transactions()),
        (1_000_000, 0, 1)
    );
}

#[test]
fn the_starters_contact_is_paid_on_the_sandbox_alone() {
    let project = Project::new();
    project.bursar().run(&["init"]).exits(0);
    let order = json!({"amount": "0.5 SOL", "idempotency_key": "key"});
    project.call("pay_vendor", order.clone()).result();

    let cluster = sandbox::Sandbox::in_memory().unwrap();
    let node = crate::node::serving(&cluster, "devnet");
    let key = project.write("key.json", json!(cluster.keypair().to_bytes().as_slice()).to_string());
    let devnet = project
        .bursar()
        .flag("--network", "devnet")
        .flag("--rpc-url", node.url())
        .flag("--wallet", key);
    assert_eq!(
        devnet.call("pay_vendor", order).error("INVALID_RECIPIENT")["details"]["reason"],
        "sandbox_only"
    );
    assert_eq!((project.cluster().transactions(), cluster.transaction_count().unwrap()), (1, 0));

    let contact = "contacts: {vendor@example.com: 9WzDXwBbmkg8ZTbNMqUxvQRAyrZzDsGYdLVL9zYtAWWM}";
    project.configure("policy.yaml", &format!("{ROOMY}{contact}"));
    project
        .bursar()
        .run(&["check", "--network", "mainnet"])
        .exits(1)
        .says(&["belongs to a stranger"]);
}
