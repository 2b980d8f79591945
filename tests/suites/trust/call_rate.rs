//! `rate_limits.tool_calls`.

use serde_json::json;
use tests::{Json, Project, payment, stranger};

use super::{ECHO, LOOSE, ONE_SOL};

#[test]
fn a_refused_repeat_still_learns_that_it_paid() {
    let project = Project::with_policy(&format!("{LOOSE}rate_limits: {{tool_calls: 2/h}}\n"));
    let (mut server, vendor) = (project.serve(), stranger());
    let session = server.pay(payment("1 SOL", vendor, "a")).result()["session_id"].take();
    server.call("x402.query_balance", json!({})).result();

    let repeat = server.pay(payment("1 SOL", vendor, "a")).error("RATE_LIMIT_EXCEEDED");
    repeat.assert_has(json!({
        "effect": "applied",
        "details": {"session_id": session, "limit": 2},
        "failed_at": {"config_path": ".ai/policy.yaml", "line": 3},
    }));
    assert!((1..=3600).contains(&repeat["details"]["retry_after"].as_u64().unwrap()));
    let new = server.pay(payment("2 SOL", vendor, "b")).error("RATE_LIMIT_EXCEEDED");
    new.assert_has(json!({"effect": "none", "retryable": true}));
    server.pay(json!({"amount": "$5"})).error("RATE_LIMIT_EXCEEDED");
    assert_eq!(project.cluster().lamports(vendor), ONE_SOL);
}

#[test]
fn a_broken_policy_neither_stops_other_tools_nor_lifts_the_limit() {
    let project = Project::with_policy("limits: [");
    project.configure("tools/greet.yaml", ECHO);
    let mut server = project.serve();
    server.call("greet", json!({})).result();
    project.configure("policy.yaml", &format!("{LOOSE}rate_limits: {{tool_calls: 3/h}}\n"));
    server.call("greet", json!({})).result();
    project.configure("policy.yaml", "limits: [");
    server.call("greet", json!({})).result();
    server.call("greet", json!({})).error("RATE_LIMIT_EXCEEDED");
}
