//! How a session ends unpaid, and how sessions are listed.

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tests::{Json, Project, payment, stranger};

use crate::TEN_USDC_A_DAY;

/// A project with an expired session for `arguments`, and that session's id.
fn expired(arguments: &Value) -> (Project, Value) {
    let project = Project::with_policy(&format!("{TEN_USDC_A_DAY}session_ttl: 1s"));
    let session = project.call("x402_initialize_payment", arguments.clone()).result();
    // Sessions opened from here on must not expire, however slow the machine is.
    project.configure("policy.yaml", TEN_USDC_A_DAY);
    thread::sleep(Duration::from_millis(1100));
    (project, json!({"session_id": session["session_id"]}))
}

#[test]
fn an_expired_session_cannot_be_authorized_and_holds_nothing() {
    let (project, id) = expired(&payment("10 USDC", stranger(), "k"));
    // Alone first: a server that starts may be ending the session, and no read waits for a write.
    let balance = project.call("x402_query_balance", json!({})).result();
    balance["budgets"][0].assert_has(json!({"held": "0 USDC", "remaining": "10 USDC"}));
    let mut client = project.serve();
    client.budget("budget").assert_has(json!({"held": "0 USDC", "remaining": "10 USDC"}));
    let read = client.call("x402_verify_settlement", id.clone()).result();
    read.assert_has(json!({"status": "expired", "paid": false}));

    let error = client.call("x402_authorize_transaction", id.clone()).error("SESSION_EXPIRED");
    error.assert_has(json!({"retryable": true, "effect": "none", "details": id}));
    let time = |field: &str| error["details"][field].as_u64().unwrap();
    assert_eq!(time("expires_at") - time("created_at"), 1000);
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn expiry_is_told_once_and_then_the_key_opens_a_new_session() {
    let arguments = payment("10 USDC", stranger(), "k");
    let (project, id) = expired(&arguments);
    let mut client = project.serve();
    client.pay(arguments.clone()).error("SESSION_EXPIRED").assert_has(json!({"details": id}));

    let paid = client.pay(arguments.clone()).result();
    paid.assert_has(json!({"paid": true, "replayed": false}));
    assert_ne!(paid["session_id"], id["session_id"]);
    client.pay(arguments).result().assert_has(json!({"session_id": paid["session_id"]}));
    assert_eq!(project.cluster().transactions(), 1);
}

#[test]
fn an_expired_session_invites_a_new_start_only_until_its_key_is_used_again() {
    let arguments = payment("10 USDC", stranger(), "k");
    let (project, old) = expired(&arguments);
    let mut client = project.serve();
    let error = client.call("x402_authorize_transaction", old.clone()).error("SESSION_EXPIRED");
    error["next"].assert_has(json!({"tool": "x402_initialize_payment", "arguments": arguments}));

    let newer = client.open(arguments);
    for status in ["ready", "settled"] {
        let error = client.call("x402_authorize_transaction", old.clone()).error("SESSION_EXPIRED");
        error.assert_has(json!({
            "details": old.with(json!({"superseded_by": newer["session_id"]})),
            "next": {"tool": "x402_verify_settlement", "arguments": newer},
        }));
        let hint = error["hint"].text();
        assert!(hint.starts_with("Do not pay again") && hint.contains(status), "{hint}");
        client.call("x402_authorize_transaction", newer.clone()).result();
    }
    assert_eq!(project.cluster().transactions(), 1);
}

#[test]
fn cancelling_releases_the_hold_and_is_final() {
    let project = Project::with_policy(TEN_USDC_A_DAY);
    let mut client = project.serve();
    let arguments = payment("10 USDC", stranger(), "k");
    let id = client.open(arguments.clone());
    for _ in 0..2 {
        let session = client.call("x402_cancel_payment", id.clone()).result();
        session.assert_has(json!({"status": "cancelled", "paid": false}));
    }
    client.budget("budget").assert_has(json!({"held": "0 USDC", "remaining": "10 USDC"}));

    client.call("x402_authorize_transaction", id).error("INVALID_SESSION_STATE");
    for _ in 0..2 {
        let error = client.pay(arguments.clone()).error("INVALID_SESSION_STATE");
        error.assert_has(json!({"effect": "none"}));
    }
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn a_settled_payment_cannot_be_cancelled() {
    let project = Project::with_policy(TEN_USDC_A_DAY);
    let mut client = project.serve();
    let session = client.pay(payment("4 USDC", stranger(), "k")).result();
    let refusal = client.call("x402_cancel_payment", json!({"session_id": session["session_id"]}));
    refusal.error("INVALID_SESSION_STATE").assert_has(json!({"effect": "applied"}));
    client.budget("budget").assert_has(json!({"spent": "4 USDC"}));
}

#[test]
fn pages_run_from_newest_to_oldest_and_are_not_shifted_by_new_payments() {
    let project = Project::new();
    let mut client = project.serve();
    let mut opened: Vec<_> =
        (0..5).map(|n| client.open(payment("1 USDC", stranger(), &n.to_string()))).collect();
    opened.reverse();

    let (mut pages, mut cursor) = (Vec::new(), Value::Null);
    for n in 0..3 {
        let question = json!({"limit": 2}).with(json!({"cursor": cursor}));
        let page = client.call("x402_list_payments", question).result();
        let ids = page["payments"].each("session_id");
        pages.push(ids.iter().map(|id| json!({"session_id": id})).collect::<Vec<_>>());
        cursor = page["next_cursor"].clone();
        client.open(payment("1 USDC", stranger(), &format!("meanwhile-{n}")));
    }
    assert_eq!(pages, opened.chunks(2).collect::<Vec<_>>());
    assert_eq!(cursor, Value::Null);
}

#[test]
fn the_list_is_filtered_by_status() {
    let project = Project::new();
    let mut client = project.serve();
    client.open(payment("1 USDC", stranger(), "a"));
    client.pay(payment("2 USDC", stranger(), "b")).result();
    for (status, amounts) in [("ready", &["1 USDC"][..]), ("settled", &["2 USDC"]), ("failed", &[])]
    {
        let page = client.call("x402_list_payments", json!({"status": status})).result();
        assert_eq!(page["payments"].each("amount"), amounts);
    }
}
