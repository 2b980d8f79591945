//! `HTTP_PROXY` carries what leaves the machine, and nothing that stays on it.

use sandbox::Sandbox;
use serde_json::json;
use tests::{Bursar, Project, Reply, Upstream};

use crate::node;

fn accepting() -> Upstream {
    Upstream::new(|_| Reply::With("200 OK", "{}".into()))
}

/// Calls a tool at `origin`, and then sends a webhook there.
fn call_and_notify(project: &Project, bursar: &Bursar, origin: &str) {
    let tool = format!("executor_id: http_client\nconfig: {{url: '{origin}/tool'}}");
    project.configure("tools/ask.yaml", &tool);
    let hooks = format!("webhooks: [{{url: '{origin}/hook', format: slack}}]");
    project.configure("bursar.yaml", &hooks);
    bursar.call("ask", json!({})).result();
    bursar.run(&["freeze", "--as", "ops"]).exits(0);
    bursar.run(&["reconcile"]).exits(0);
}

fn targets(upstream: &Upstream) -> Vec<String> {
    upstream.requests().iter().map(|request| request.target().to_owned()).collect()
}

#[test]
fn tools_and_webhooks_reach_other_hosts_through_it() {
    let (project, proxy) = (Project::with_policy(crate::TEN_USDC_A_DAY), accepting());
    call_and_notify(&project, &project.bursar().env("HTTP_PROXY", proxy.url()), "http://far.test");

    assert_eq!(targets(&proxy), ["http://far.test/tool", "http://far.test/hook"]);
}

#[test]
fn tools_and_webhooks_reach_loopback_without_it() {
    let project = Project::with_policy(crate::TEN_USDC_A_DAY);
    let (proxy, near) = (accepting(), accepting());
    call_and_notify(&project, &project.bursar().env("HTTP_PROXY", proxy.url()), &near.url());

    assert_eq!(targets(&near), ["/tool", "/hook"]);
    assert!(proxy.requests().is_empty());
}

#[test]
fn a_node_on_loopback_is_reached_without_it() {
    let (project, proxy) = (Project::new(), accepting());
    let node = node::serving(&Sandbox::in_memory().unwrap(), "localnet");
    project.bursar().run(&["wallet", "new", "key.json"]).exits(0);
    let bursar = project.bursar().flag("--network", "localnet").flag("--rpc-url", node.url());
    let bursar = bursar.flag("--wallet", "key.json").env("HTTP_PROXY", proxy.url());
    bursar.call("x402_query_balance", json!({})).result();

    assert!(!node.requests().is_empty());
    assert!(proxy.requests().is_empty());
}
