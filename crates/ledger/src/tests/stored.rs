//! Records of format 1, in the shapes that the fixture lacks. These texts never change.

use serde_json::{Value, json};

use super::*;

fn reverted_after_a_manual_resolution() -> Value {
    let cost = json!({"fee": 5000, "rent": 0});
    let requirement = json!({
        "rule": "budget", "reason": "it would pass a limit", "line": 2, "approvers": [],
        "quorum": 1, "timeout": {"secs": 3600, "nanos": 0},
    });
    let attempt = json!({
        "signature": "second", "last_valid_block_height": 450, "slot": 300, "genesis": "genesis",
        "cost": cost, "route": {"name": "main", "endpoint": "rpc.test"}, "doubt": "it forgot",
    });
    let error = json!({
        "code": "TRANSACTION_FAILED", "message": "It failed", "details": {"logs": ["no funds"]},
        "retryable": false, "category": "transaction", "effect": "none", "hint": "Pay again.",
        "chain": [], "cause": null, "request_id": null,
        "failed_at": {"tool_id": null, "config_path": null, "line": null, "validation_errors": []},
    });
    json!({
        "id": "sess_1", "agent": "a", "key": "k", "origin": "o", "tools": ["x402_pay", "payment"],
        "terms": {
            "amount": {"asset": {"symbol": "SOL", "mint": null, "decimals": 9}, "units": 7},
            "recipient": "vendor", "purpose": null, "reference": null, "metadata": null,
            "execute_at": null, "asks_approval": false,
        },
        "destination": PAYEE.to_string(), "payee": PAYEE.to_string(), "account": null,
        "created_at": 1000, "expires_at": 9000, "cost": cost, "is_due": true,
        "approval": {
            "needs": {"requirements": [requirement], "exceeding": ["budget"]},
            "given": [["cfo", 2000]],
        },
        "state": {
            "is": "reverted", "attempt": attempt, "error": error,
            "landing": {"slot": 301, "cost": cost, "seen_at": 4000},
        },
        "attempts": 2, "signed_at": 3000, "reported": false, "is_ruled": true,
        "is_awaited": false, "response": null,
    })
}

/// A later format may add fields, and may lose none.
fn assert_kept(now: &Value, then: &Value) {
    match then.as_object() {
        Some(fields) => fields.iter().for_each(|(name, then)| assert_kept(&now[name], then)),
        None => assert_eq!(now, then),
    }
}

#[test]
fn a_session_that_failed_on_the_cluster_reads_back_whole() {
    let stored = reverted_after_a_manual_resolution();

    let session: Session = serde_json::from_value(stored.clone()).unwrap();

    assert!(matches!(session.state, State::Reverted { .. }));
    assert_kept(&json!(session), &stored);
}
