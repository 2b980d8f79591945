//! The limits on how many payments an agent may open.

use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use tests::{Json, Project, payment, stranger};

use super::agent;

fn project(rate_limits: &str) -> Project {
    Project::with_policy(&format!("limits: [{{max: 5 USDC}}]\nrate_limits: {rate_limits}"))
}

#[test]
fn the_count_is_each_agents_and_is_shared_by_processes() {
    let project = project("{payments: 2/hour}");
    let pay = |key| project.call("x402_pay", payment("1 USDC", stranger(), key));
    let first = pay("a").result();
    pay("b").result();

    let before = Timestamp::now().as_millisecond();
    let error = pay("c").error("RATE_LIMIT_EXCEEDED");
    let after = Timestamp::now().as_millisecond();
    error.assert_has(json!({
        "details": {"limit": 2, "window": "1 hour"},
        "failed_at": {"config_path": ".ai/policy.yaml", "line": 2},
        "retryable": true, "effect": "none", "category": "rate_limit",
    }));
    let room_at = first["created_at"].as_i64().unwrap() + 3_600_000;
    let wait = error["details"]["retry_after"].as_i64().unwrap() * 1000;
    assert!((room_at - after..room_at - before + 1000).contains(&wait), "{error:#}");

    agent(&project, "another").pay(payment("1 USDC", stranger(), "c")).result();
    assert_eq!(project.cluster().transactions(), 3);
}

#[test]
fn replays_and_refusals_do_not_count_and_a_replay_is_answered_at_the_limit() {
    let project = project("{payments: 2/hour}");
    let (mut client, first) = (project.serve(), payment("1 USDC", stranger(), "a"));
    for replayed in [false, true, true] {
        client.pay(first.clone()).result().assert_has(json!({"replayed": replayed}));
        client.pay(payment("6 USDC", stranger(), "b")).error("POLICY_VIOLATION");
    }
    client.pay(payment("1 USDC", stranger(), "b")).result();

    client.pay(payment("1 USDC", stranger(), "c")).error("RATE_LIMIT_EXCEEDED");
    client.pay(first).result().assert_has(json!({"paid": true, "replayed": true}));
    assert_eq!(project.cluster().transactions(), 2);
}

#[test]
fn the_same_call_goes_through_after_retry_after() {
    let project = project("{payments: 1/3s}");
    let mut client = project.serve();
    let mut pay = |key: usize| client.pay(payment("1 USDC", stranger(), &key.to_string()));

    // On a slow machine a payment may have left the window before the next is asked for.
    let mut answers = (0..20).map(|key| (key, pay(key)));
    let (key, answer) = answers.find(|(_, answer)| !answer.is_success()).unwrap();
    let wait = answer.error("RATE_LIMIT_EXCEEDED")["details"]["retry_after"].as_u64().unwrap();
    thread::sleep(Duration::from_secs(wait));

    pay(key).result().assert_has(json!({"paid": true, "replayed": false}));
    assert_eq!(project.cluster().transactions(), key as u64 + 1);
}

#[test]
fn ending_a_session_makes_room_for_another() {
    let project = project("{open_sessions: 1, payments: unlimited}");
    let mut client = project.serve();
    let open = client.open(payment("1 USDC", stranger(), "a"));

    let error = client.pay(payment("1 USDC", stranger(), "b")).error("RATE_LIMIT_EXCEEDED");
    error.assert_has(json!({"details": {"limit": 1}, "failed_at": {"line": 2}}));
    client.call("x402_cancel_payment", open).result();
    client.pay(payment("1 USDC", stranger(), "b")).result();
    assert_eq!(project.cluster().transactions(), 1);
}
