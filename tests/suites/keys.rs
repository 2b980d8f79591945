//! Idempotency keys: one key pays once, and a repeat learns the truth.

use serde_json::json;
use tests::{Json, Project, payment, stranger};

use crate::TEN_USDC_A_DAY;

#[test]
fn a_repeat_returns_the_payment_and_says_that_nothing_was_paid() {
    let (project, vendor) = (Project::new(), stranger());
    let mut client = project.serve();
    let first = client.pay(payment("2.5 USDC", vendor, "k")).result();
    for spelling in ["2.5 USDC", "2.50usdc"] {
        let again = client.pay(payment(spelling, vendor, "k")).result();
        again.assert_has(json!({
            "replayed": true, "paid": true,
            "session_id": first["session_id"], "tx_signature": first["tx_signature"],
        }));
        assert!(!again["hint"].text().is_empty());
    }
    assert_eq!((project.cluster().usdc(vendor), project.cluster().transactions()), (2_500_000, 1));
}

#[test]
fn a_key_with_another_request_is_refused_naming_the_field() {
    let project = Project::new();
    let mut client = project.serve();
    let original = payment("1 USDC", stranger(), "k").with(json!({"reference": "INV-1"}));
    let first = client.pay(original.clone()).result();
    let other = stranger().to_string();
    for (field, value) in [("amount", "2 USDC"), ("recipient", &other), ("reference", "INV-2")] {
        let error = client.pay(original.with(json!({field: value}))).error("IDEMPOTENCY_CONFLICT");
        error.assert_has(
            json!({"effect": "applied", "details": {"session_id": first["session_id"]}}),
        );
        assert!(error["message"].text().contains(field), "{error:#}");
    }
    assert_eq!(project.cluster().transactions(), 1);
}

#[test]
fn paying_finishes_a_session_that_was_opened_with_the_same_key() {
    let project = Project::new();
    let mut client = project.serve();
    let arguments = payment("1 USDC", stranger(), "k");
    let id = client.open(arguments.clone());
    assert_eq!(client.open(arguments.clone()), id);
    client.pay(arguments).result().assert_has(id.with(json!({"paid": true})));
    assert_eq!(project.cluster().transactions(), 1);
}

#[test]
fn a_refusal_does_not_use_the_key_up() {
    let (project, vendor) = (Project::with_policy(TEN_USDC_A_DAY), stranger());
    let mut client = project.serve();
    client.pay(payment("11 USDC", vendor, "k")).error("POLICY_VIOLATION");
    client.pay(payment("eleven", vendor, "k")).error("INVALID_INPUT");
    client.pay(payment("9 USDC", vendor, "k")).result().assert_has(json!({"replayed": false}));
    assert_eq!(project.cluster().usdc(vendor), 9_000_000);
}

#[test]
fn a_repeat_learns_the_truth_whatever_has_become_of_the_policy() {
    let project = Project::with_policy(TEN_USDC_A_DAY);
    let arguments = payment("10 USDC", stranger(), "k");
    project.call("x402_pay", arguments.clone()).result();
    for policy in [TEN_USDC_A_DAY, "limits: []", "limits: [unclosed"] {
        project.configure("policy.yaml", policy);
        let again = project.call("x402_pay", arguments.clone()).result();
        again.assert_has(json!({"paid": true, "replayed": true}));
    }
    assert_eq!(project.cluster().transactions(), 1);
}

#[test]
fn a_key_is_only_text() {
    let project = Project::new();
    let mut client = project.serve();
    let keys = ["key", "KEY", "k%", "k_y", "it's \"quoted\"", "{amount}", "${HOME}", "ключ"];
    for key in keys {
        client.pay(payment("1 USDC", stranger(), key)).result();
    }
    for key in keys {
        let found = client.call("x402_list_payments", json!({"idempotency_key": key})).result();
        assert_eq!(found["payments"].each("idempotency_key"), [key]);
    }
    assert_eq!(project.cluster().transactions(), 8);
}
