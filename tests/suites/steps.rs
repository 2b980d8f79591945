//! A tool with steps pays once and notifies once, whatever befalls it.

mod checking;
mod crashing;
mod values;

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use solana_sdk::pubkey::Pubkey;
use tests::{Json, Project, Reply, Upstream, stranger};

const ORDER: &str = r#"description: Order a part at today's price
executor_id: steps
config:
  timeout: 20
  steps:
    - {id: quote, tool: get_price, with: {part: "{part}"}}
    - {id: pay, tool: x402_pay, with: {amount: "{steps.quote.body.price} USDC", recipient: vendor@example.com}}
    - {id: tell, tool: notify, with: {text: "paid {steps.pay.amount}"}}
parameters:
  - {name: part, type: string, required: true}
"#;

/// A shop whose price rises by 1 USDC with each request, and which takes notifications.
struct Shop {
    project: Project,
    vendor: Pubkey,
    upstream: Upstream,
    /// What the next request whose path starts so gets, in place of its answer.
    fault: Arc<Mutex<Option<(&'static str, Reply)>>>,
}

impl Shop {
    fn under(policy: &str) -> Self {
        let (vendor, fault) = (stranger(), Arc::<Mutex<Option<(&str, Reply)>>>::default());
        let project =
            Project::with_policy(&format!("{policy}\ncontacts: {{vendor@example.com: {vendor}}}"));
        let planned = Arc::clone(&fault);
        let upstream = Upstream::new(move |request| {
            let fault = planned.lock().unwrap().take_if(|it| request.target().starts_with(it.0));
            let price = format!(r#"{{"price": {}.10}}"#, 4 + request.earlier);
            fault.map_or(Reply::With("200 OK\ncontent-type: application/json", price), |it| it.1)
        });
        let url = upstream.url();
        let tool = |name: &str, config: Value, argument: &str| {
            let parameters = json!([{"name": argument, "type": "string", "required": true}]);
            let manifest = json!({"executor_id": "http_client", "config": config, "parameters": parameters, "retry": {"max_attempts": 1}});
            project.configure(&format!("tools/{name}.yaml"), &manifest.to_string());
        };
        tool("get_price", json!({"url": format!("{url}/price/{{part}}")}), "part");
        tool(
            "notify",
            json!({"url": format!("{url}/notify"), "method": "POST", "body": "{text}", "timeout": 3}),
            "text",
        );
        project.configure("tools/order.yaml", ORDER);
        Self { project, vendor, upstream, fault }
    }

    fn new() -> Self {
        Self::under("limits: [{max: 100 USDC, window: 24h}]")
    }

    fn fail_next(&self, path: &'static str, reply: Reply) {
        *self.fault.lock().unwrap() = Some((path, reply));
    }

    /// The bodies of the requests to `path`.
    fn heard(&self, path: &str) -> Vec<String> {
        let requests = self.upstream.requests().into_iter();
        requests.filter(|it| it.target().starts_with(path)).map(|it| it.body).collect()
    }

    fn paid(&self) -> u64 {
        self.project.cluster().usdc(self.vendor)
    }

    fn runs(&self) -> Value {
        let listed = self.project.bursar().run(&["runs", "list", "--json"]).exits(0);
        serde_json::from_str::<Value>(&listed.stdout).unwrap()["runs"].take()
    }
}

fn order() -> Value {
    json!({"part": "bolt", "idempotency_key": "order-1"})
}

/// The bound is only there to turn a hang into a failure.
fn until(is_so: impl Fn() -> bool) {
    let mut looks = (0..2400).inspect(|_| thread::sleep(Duration::from_millis(50)));
    assert!(looks.any(|_| is_so()), "gave up waiting");
}

#[test]
fn many_servers_and_repeats_keep_the_first_price_pay_once_and_notify_once() {
    let shop = Shop::new();
    let mut servers = [(); 3].map(|()| shop.project.serve());
    servers[0].call("x402_query_balance", json!({})).result();

    let calls = Vec::from_iter((0..12).map(|at| servers[at % 3].start("order", order())));
    let results = Vec::from_iter((0..12).map(|at| servers[at % 3].finish(calls[at]).result()));

    let amount = results[0]["steps"]["pay"]["amount"].text();
    for result in &results {
        result.assert_has(json!({"status": "completed", "run_id": results[0]["run_id"], "steps": {"pay": {"amount": amount}}}));
    }
    assert_eq!(shop.heard("/notify"), [format!("paid {amount}")]);
    assert_eq!(format!("{}.1 USDC", shop.paid() / 1_000_000), amount);
    assert_eq!(shop.project.cluster().transactions(), 1);
    shop.project
        .call("order", order())
        .result()
        .assert_has(json!({"replayed": true, "steps": results[0]["steps"]}));
    let other = shop.project.call("order", order().with(json!({"part": "nut"})));
    assert_eq!(other.faulty_fields("IDEMPOTENCY_CONFLICT"), ["part"]);
    assert_eq!(other.failure()["effect"], "applied");
}

#[test]
fn after_an_approval_a_running_server_finishes_the_steps_by_itself() {
    let shop = Shop::under("limits: [{max: 100 USDC}]\napprovals: [{above: 1 USDC}]");
    let waiting = shop.project.call("order", order()).result();
    waiting.assert_has(
        json!({"status": "pending_approval", "step": "pay", "finished_steps": ["quote"]}),
    );
    let mut server = shop.project.serve();
    assert_eq!(server.call("order", order()).result()["approval_token"], waiting["approval_token"]);
    assert!(shop.heard("/notify").is_empty());

    shop.project.bursar().run(&["approve", waiting["approval_token"].text()]).exits(0);

    until(|| shop.runs().items().is_empty());
    assert_eq!((shop.heard("/notify"), shop.paid()), (vec!["paid 4.1 USDC".to_owned()], 4_100_000));
    server
        .call("order", order())
        .result()
        .assert_has(json!({"status": "completed", "replayed": true}));
}

#[test]
fn a_rejection_or_the_operator_ends_a_run_that_waits() {
    let shop = Shop::under("limits: [{max: 100 USDC}]\napprovals: [{above: 1 USDC}]");
    let (mut server, second) =
        (shop.project.serve(), order().with(json!({"idempotency_key": "order-2"})));
    let [rejected, cancelled] =
        [order(), second.clone()].map(|it| server.call("order", it).result());

    shop.project.bursar().run(&["runs", "cancel", cancelled["run_id"].text()]).exits(0);
    shop.project.bursar().run(&["reject", rejected["approval_token"].text()]).exits(0);

    until(|| shop.runs().each("status") == ["failed"]);
    server
        .call("order", order())
        .error("APPROVAL_REJECTED")
        .assert_has(json!({"effect": "none", "details": {"step": "pay"}}));
    assert_eq!(
        server.call("order", second).error("TOOL_CHAIN_FAILED")["cause"]["code"],
        "CANCELLED"
    );
    let payments = server.call("x402_list_payments", json!({})).result();
    assert_eq!(payments["payments"].each("status"), ["cancelled", "rejected"]);
    assert_eq!((shop.heard("/notify").len(), shop.paid()), (0, 0));
}

#[test]
fn a_failure_names_its_step_and_tells_of_the_whole_run() {
    let shop = Shop::new();
    shop.fail_next("/notify", Reply::With("400 Bad Request", String::new()));

    let error = shop.project.call("order", order()).error("UPSTREAM_ERROR");

    error.assert_has(json!({
        "effect": "applied",
        "chain": ["order", "steps", "notify", "http_client"],
        "failed_at": {"config_path": ".ai/tools/order.yaml", "line": 8},
        "details": {"step": "tell", "finished_steps": ["quote", "pay"]},
    }));
    // Whatever else is wrong with a repeat, it does not hide the payment.
    assert_eq!(
        shop.project.call("order", order().with(json!({"part": 5}))).failure()["effect"],
        "applied"
    );
    shop.project.configure("tools/order.yaml", "executor_id: [");
    assert_ne!(shop.project.call("order", order()).failure()["effect"], "none");
    shop.project.configure(
        "tools/order.yaml",
        &ORDER.replace("id: pay", "id: again").replace("steps.pay", "steps.again"),
    );
    assert_eq!(shop.project.call("order", order()).failure()["cause"]["code"], "STEPS_CHANGED");
    shop.project.configure("tools/order.yaml", &ORDER.replace("paid {", "sent {"));
    shop.project.call("order", order()).result();
    assert_eq!(
        (shop.heard("/notify"), shop.paid()),
        (vec!["paid 4.1 USDC".to_owned(), "sent 4.1 USDC".to_owned()], 4_100_000)
    );
}

#[test]
fn a_step_is_under_the_agents_policy_and_freeze_and_needs_no_grant() {
    let shop = Shop::under(
        "limits:\n  - {max: 100 USDC}\n  - {max: 5 USDC, window: 24h, when: {tool: order}}",
    );
    shop.project.configure("bursar.yaml", "agents: {default: {tools: [order]}}");
    let mut server = shop.project.serve();
    let listed = server.tools();
    assert_eq!(listed.each("name"), ["order"]);
    assert_eq!(listed[0]["inputSchema"]["required"], json!(["part", "idempotency_key"]));

    shop.project.bursar().run(&["freeze"]).exits(0);
    assert_eq!(server.call("order", order()).error("POLICY_VIOLATION")["effect"], "none");
    shop.project.bursar().run(&["unfreeze"]).exits(0);
    server.call("order", order()).result();
    let error = server
        .call("order", order().with(json!({"idempotency_key": "2"})))
        .error("POLICY_VIOLATION");

    error.assert_has(
        json!({"effect": "none", "failed_at": {"config_path": ".ai/policy.yaml", "line": 3}}),
    );
    assert_eq!(
        (error["details"]["step_at"].text(), shop.paid()),
        (".ai/tools/order.yaml:7", 4_100_000)
    );
}

#[test]
fn a_run_inside_another_waits_and_goes_on_with_it() {
    let shop = Shop::under("limits: [{max: 100 USDC}]\napprovals: [{above: 4.5 USDC}]");
    let step = json!({"id": "parts", "tool": "order", "for_each": ["bolt", "nut"], "with": {"part": "{item}"}});
    shop.project.configure(
        "tools/kit.yaml",
        &json!({"executor_id": "steps", "config": {"steps": [step]}}).to_string(),
    );
    shop.project.configure("bursar.yaml", "agents: {default: {tools: [kit]}}");
    let mut server = shop.project.serve();

    let waiting = server.call("kit", json!({"idempotency_key": "kit"})).result();
    shop.project.bursar().run(&["approve", waiting["approval_token"].text()]).exits(0);

    until(|| shop.runs().items().is_empty());
    assert_eq!(
        (shop.heard("/notify"), shop.paid()),
        (vec!["paid 4.1 USDC".to_owned(), "paid 6.1 USDC".to_owned()], 10_200_000)
    );
}
