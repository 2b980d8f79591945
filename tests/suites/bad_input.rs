//! Bad arguments are all named at once, and nothing is signed, held or lost.

use serde_json::json;
use tests::{Json, Project, payment, stranger};

use crate::TEN_USDC_A_DAY;

#[test]
fn every_bad_argument_is_reported_at_once() {
    let answer = Project::new().serve().pay(json!({
        "amount": "$250",
        "purpose": "p".repeat(501),
        "idempotency_key": "k".repeat(257),
        "allow_duplicate": "perhaps",
        "recipent": "someone",
    }));
    assert_eq!(
        answer.faulty_fields("INVALID_INPUT"),
        ["allow_duplicate", "amount", "idempotency_key", "purpose", "recipent", "recipient"]
    );
    let error = answer.error("INVALID_INPUT");
    let missing = json!({"field": "recipient", "error": "required", "value": null});
    assert!(error["failed_at"]["validation_errors"].items().contains(&missing), "{error:#}");
    assert!(error["failed_at"]["config_path"].text().starts_with("builtin:"));
}

#[test]
fn a_bad_payment_names_its_field_and_leaves_no_trace() {
    let project = Project::with_policy(TEN_USDC_A_DAY);
    let mut client = project.serve();
    let good = payment("1 USDC", stranger(), "k");
    let amounts = ["1,000 USDC", "$2", "2", "0 USDC", "-1 USDC", "0.0000001 USDC", "1e1 USDC", ""];
    let others = [
        ("amount", json!(2)),
        ("amount", json!("99999999999999999999999 USDC")),
        ("recipient", json!(["a list"])),
        ("idempotency_key", json!("")),
        ("idempotency_key", json!(null)),
        ("settlement_constraint", json!("whenever")),
        ("metadata", json!("not an object")),
    ];
    for (field, value) in amounts.map(|amount| ("amount", json!(amount))).into_iter().chain(others)
    {
        let answer = client.pay(good.with(json!({field: value})));
        assert_eq!(answer.faulty_fields("INVALID_INPUT"), [field], "for {value}");
        answer.error("INVALID_INPUT").assert_has(json!({"effect": "none", "retryable": false}));
    }
    for recipient in ["0x52908400098527886E0F7030069857D2E4169EE7", "9WzDXwBbmkg8ZTbNMqUx"] {
        client.pay(good.with(json!({"recipient": recipient}))).error("INVALID_RECIPIENT");
    }

    client.call("x402_list_payments", json!({})).result().assert_has(json!({"payments": []}));
    client.budget("budget").assert_has(json!({"held": "0 USDC", "remaining": "10 USDC"}));
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn a_payment_for_later_is_never_made_now() {
    let project = Project::new();
    let mut client = project.serve();
    let tomorrow = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24)).to_string();
    for (later, status) in [
        (json!({"settlement_constraint": "defer_until_approval"}), "pending_approval"),
        (json!({"settlement_constraint": "scheduled", "execute_at": tomorrow}), "scheduled"),
        (json!({"execute_at": tomorrow, "idempotency_key": "no constraint"}), "scheduled"),
    ] {
        let session = client.pay(payment("1 USDC", stranger(), status).with(later)).result();
        session.assert_has(json!({"status": status, "paid": false}));
    }
    for unclear in [
        json!({"settlement_constraint": "scheduled"}),
        json!({"settlement_constraint": "immediate", "execute_at": tomorrow}),
        json!({"execute_at": tomorrow.trim_end_matches('Z')}),
        json!({"execute_at": "2001-01-01T00:00:00Z"}),
        json!({"execute_at": "2999-01-01T00:00:00Z"}),
    ] {
        let answer = client.pay(payment("1 USDC", stranger(), "k").with(unclear));
        assert_eq!(answer.faulty_fields("INVALID_INPUT"), ["execute_at"]);
    }
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn the_other_tools_name_their_bad_arguments() {
    let project = Project::new();
    let mut client = project.serve();
    let id = client.open(payment("1 USDC", stranger(), "k"));
    for (tool, arguments, fields) in [
        ("x402_authorize_transaction", json!({}), &["session_id"][..]),
        ("x402_authorize_transaction", id.with(json!({"rpc": "no such name"})), &["rpc"]),
        (
            "x402_authorize_transaction",
            id.with(json!({"approval_token": "x"})),
            &["approval_token"],
        ),
        ("x402_verify_settlement", json!({"tx_signature": "short"}), &["tx_signature"]),
        ("x402_estimate_fees", json!({}), &["recipient"]),
        ("x402_estimate_fees", json!({"recipient": tests::stranger().to_string()}), &["amount"]),
        ("x402_list_payments", json!({"limit": 0, "status": "done"}), &["limit", "status"]),
        ("x402_list_payments", json!({"cursor": "made up"}), &["cursor"]),
    ] {
        assert_eq!(client.call(tool, arguments).faulty_fields("INVALID_INPUT"), fields, "{tool}");
    }
    client.call("x402_verify_settlement", json!({})).error("INVALID_INPUT");
    assert_eq!(project.cluster().transactions(), 0);
}
