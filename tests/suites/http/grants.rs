//! `agents` in the config, on every way in.

use serde_json::{Value, json};
use tests::{Bursar, ClosedPort, Json, Project, Reply, Upstream, payment, stranger};

use super::{Server, issue};

const AGENTS: &str = r#"agents:
  "research-*": {tools: [tip, api]}
  research-lead: {tools: ["x402_v*", backup]}
  treasurer: {tools: ["*"]}
"#;

fn project() -> Project {
    let project = Project::new();
    project.configure("bursar.yaml", AGENTS);
    let tip = format!("executor_id: x402_pay\nconfig: {{recipient: '{}'}}\n", stranger());
    project.configure("tools/tip.yaml", &tip);
    project
}

fn acting(project: &Project, agent: &str) -> Bursar {
    project.bursar().flag("--agent", agent)
}

#[test]
fn an_agent_is_listed_the_tools_of_every_entry_that_matches() {
    let project = project();
    let server = Server::start(&project.bursar(), &[]);
    for (agent, expected) in [
        ("Research-1", &["tip"][..]),
        ("research-lead", &["x402_verify_settlement", "tip"]),
        ("stranger", &[]),
    ] {
        let listed = server.ask(&issue(&project.bursar(), agent), "tools/list", json!({})).json();
        assert_eq!(listed["result"]["tools"].each("name"), expected);
        assert_eq!(acting(&project, agent).serve().tools().each("name"), expected);
    }
}

#[test]
fn an_edit_gives_and_takes_tools_while_a_server_runs_and_pays() {
    for is_trusted in [false, true] {
        let project = project();
        let save = |config: &str| {
            project.configure("bursar.yaml", config);
            is_trusted.then(|| project.bursar().run(&["trust", "--yes"]).exits(0));
        };
        save(AGENTS);
        let mut agent = acting(&project, "research-1").serve();

        save("agents: {research-1: {tools: [x402_pay]}}");

        let is_in_force = (0..600).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            agent.tools().each("name") == ["x402_pay"]
        });
        assert!(is_in_force);
        agent.call("x402_pay", payment("1 USDC", stranger(), "k")).result();
    }
}

#[test]
fn no_name_reaches_or_reveals_a_tool_that_was_not_given() {
    let project = project();
    project.configure("tools/broken.yaml", "executor_id: [\n");
    let (bursar, token) = (acting(&project, "research-1"), issue(&project.bursar(), "research-1"));
    let (server, mut stdio) = (Server::start(&project.bursar(), &[]), bursar.serve());
    let invoice = payment("1 USDC", stranger(), "k");

    for name in ["x402_pay", "x402.pay", "x402_pai", "broken"] {
        let call = json!({"name": name, "arguments": invoice});
        for error in [
            server.call(&token, name, invoice.clone()).json()["error"]["data"].take(),
            stdio.request("tools/call", call)["error"]["data"].take(),
            bursar.call(name, invoice.clone()).failure(),
        ] {
            let nothing =
                json!({"code": "TOOL_NOT_FOUND", "chain": [], "details": {"nearest": []}});
            error.assert_has(nothing);
        }
    }
    assert_eq!(project.cluster().transactions(), 0);

    stdio.call("tip", json!({"amount": "1 USDC", "idempotency_key": "tip"})).result();
    acting(&project, "treasurer").call("x402.pay", invoice).result();
    assert_eq!(project.cluster().transactions(), 2);
}

#[test]
fn next_names_only_a_tool_that_was_given() {
    let project = project();
    let lister = "  research-1: {tools: [x402_list_payments]}\n";
    project.configure("bursar.yaml", &format!("{AGENTS}{lister}"));
    let tip = |key| json!({"amount": "500 USDC", "idempotency_key": key});

    for (agent, next) in
        [("research-1", Value::Null), ("treasurer", json!("x402_verify_settlement"))]
    {
        let mut client = acting(&project, agent).serve();
        let waiting = client.call("tip", tip("first")).result();
        let duplicate = client.call("tip", tip("second")).error("DUPLICATE_PAYMENT");
        let listed = client.call("x402_list_payments", json!({})).result()["payments"][0].take();
        assert_eq!(listed["status"], "pending_approval");
        for answer in [waiting, duplicate, listed] {
            assert_eq!(answer["next"]["tool"], next, "{answer:#}");
        }
    }
}

#[test]
fn a_fallback_runs_only_for_an_agent_that_has_it() {
    let (project, down) = (project(), ClosedPort::reserve());
    let backup = Upstream::new(|_| Reply::With("200 OK", "up".into()));
    let tool = |url| {
        format!("executor_id: http_client\nconfig: {{url: '{url}', retry: {{backoff_ms: 1}}}}\n")
    };
    project.configure("tools/api.yaml", &(tool(down.url()) + "fallback: [backup]\n"));
    project.configure("tools/backup.yaml", &tool(backup.url()));

    let error = acting(&project, "research-1").call("api", json!({})).error("NETWORK_ERROR");
    assert!(!error.to_string().contains("backup") && backup.requests().is_empty(), "{error:#}");
    assert_eq!(acting(&project, "research-lead").call("api", json!({})).result()["body"], "up");
    let warning = "does not have `backup`, so `api` cannot fall back on it";
    project.bursar().run(&["check"]).exits(0).says(&[warning, "0 errors, 1 warning"]);
}

#[test]
fn check_warns_of_names_that_give_nothing() {
    let project = Project::new();
    let tools = "agents:\n  ana:\n    tools: [x402_pay, x402_fetsh, x402.pay, 'y*']\n";
    project.configure("bursar.yaml", tools);
    let words = ["bursar.yaml:3", "did you mean `x402_fetch`?", "write `x402_pay`", "3 warnings"];
    project.bursar().run(&["check"]).exits(0).says(&words);
}

#[test]
fn a_mistake_in_agents_opens_nothing() {
    let project = Project::new();
    for agents in ["[ana]", "{ana: }", "{ana: {tool: [x402_pay]}}", "{ana: {tools: ['${UNSET}']}}"]
    {
        project.configure("bursar.yaml", &format!("agents: {agents}\n"));
        project.bursar().run(&["serve"]).exits(1).says(&["bursar.yaml:1"]);
    }
}
