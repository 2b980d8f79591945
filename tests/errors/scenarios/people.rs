//! Payments that a person stops or never answers, or that come too fast.

use std::thread;
use std::time::Duration;

use errors_core::ErrorCode::*;
use serde_json::json;
use tests::Json;

use super::{PAY, Place};
use crate::following::End;
use crate::scenario::Scenario;
use crate::scene::{POLICY, Scene};

const POLICY_FILE: Place = (PAY.0, Some(".ai/policy.yaml"));
const OPS: &str = "ops@example.com";

pub(super) fn all() -> Vec<Scenario> {
    vec![
        Scenario::new(ApprovalTimeout, "nobody answers", POLICY_FILE, |scene| {
            let token = ask(scene, "1s");
            thread::sleep(Duration::from_millis(1100));
            let error = scene.fail_to_pay(json!({}));
            assert_eq!(error["details"]["approval_token"], token);
            error
        })
        .has(json!({"failed_at": {"line": 3}, "details": {"approvers": [OPS]}})),
        Scenario::new(ApprovalRejected, "an approver says no", POLICY_FILE, |scene| {
            let token = ask(scene, "1h");
            scene.bursar().run(&["reject", &token, "--as", OPS, "--reason", "Too dear"]).exits(0);
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"failed_at": {"line": 3}, "details": {"reason": "Too dear"}})),
        Scenario::new(PolicyViolation, "the operator has frozen payments", PAY, |scene| {
            scene.bursar().run(&["freeze"]).exits(0);
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"details": {"policy_name": "frozen"}})),
        Scenario::new(RateLimitExceeded, "an agent pays too often", POLICY_FILE, |scene| {
            let policy = format!("{POLICY}rate_limits: {{payments: 1/h}}\n");
            scene.project.configure("policy.yaml", &policy);
            scene.settle();
            let error = scene.fail_to_pay(json!({"amount": "2 USDC", "idempotency_key": "next"}));
            let wait = error["details"]["retry_after"].as_u64().unwrap();
            assert!((3000..=3600).contains(&wait), "{error:#}");
            error
        })
        .has(json!({"failed_at": {"line": 3}, "details": {"limit": 1}}))
        .lands(1)
        .ends(End::Waiting),
        Scenario::new(RateLimitExceeded, "an agent calls too often", POLICY_FILE, |scene| {
            let policy = format!("{POLICY}rate_limits: {{tool_calls: 1/h}}\n");
            scene.project.configure("policy.yaml", &policy);
            scene.client().call("x402_query_balance", json!({})).result();
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"failed_at": {"line": 3}, "details": {"limit": 1}})),
        Scenario::new(RateLimitExceeded, "too many sessions are open", POLICY_FILE, |scene| {
            let policy = format!("{POLICY}rate_limits: {{open_sessions: 1}}\n");
            scene.project.configure("policy.yaml", &policy);
            scene.open();
            scene.fail_to_pay(json!({"amount": "2 USDC", "idempotency_key": "next"}))
        })
        .has(json!({"failed_at": {"line": 3}, "details": {"limit": 1}}))
        .ends(End::Waiting),
    ]
}

/// Has the invoice wait for approval, and returns its token.
fn ask(scene: &mut Scene, timeout: &str) -> String {
    let rule = format!("approvals: [{{above: 0.5 USDC, approvers: [{OPS}], timeout: {timeout}}}]");
    scene.project.configure("policy.yaml", &format!("{POLICY}{rule}\n"));
    let invoice = scene.invoice();
    let session = scene.client().call("x402_initialize_payment", invoice).result();
    session["approval_token"].text().to_owned()
}
