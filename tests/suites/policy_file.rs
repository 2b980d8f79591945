//! A policy is obeyed in full or stops all spending.

use serde_json::json;
use tests::{Json, Project, payment, stranger};

use crate::TEN_USDC_A_DAY;

#[test]
fn a_key_that_is_not_enforced_is_an_error() {
    let project = Project::new();
    project.call("x402_query_balance", json!({})).result();
    for (key, policy) in [
        ("approvals", "approvals: [{above: 1 USDC, approvers: [ops@example.com]}]"),
        ("recipients", "recipients: {new: deny}"),
        ("hosts", "hosts: {allow: []}"),
        ("max_purchase", "max_purchase: [1 USDC]"),
        ("rate_limits", "rate_limits: {payments: 1/min}"),
        ("timezone", "timezone: Europe/Berlin"),
        ("each", "  - {max: 1 USDC, window: 24h, each: agent}"),
        ("when", "  - {max: 1 USDC, when: {agent: [research]}}"),
        ("on_exceed", "  - {max: 1 USDC, on_exceed: approve}"),
        ("window", "  - {max: 1 USDC, window: month}"),
        ("limts", "limts: []"),
    ] {
        project.configure("policy.yaml", &format!("{TEN_USDC_A_DAY}{policy}\n"));
        let answer = project.call("x402_pay", payment("1 USDC", stranger(), "k"));
        let at = json!({"config_path": ".ai/policy.yaml", "line": 3});
        answer.error("CONFIG_VALIDATION_ERROR").assert_has(json!({"failed_at": at}));
        let fields = answer.faulty_fields("CONFIG_VALIDATION_ERROR");
        assert!(fields.len() == 1 && fields[0].ends_with(key), "{fields:?} for {key}");
    }
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn a_damaged_policy_does_not_fall_back_to_the_starter() {
    let project = Project::new();
    project.call("x402_query_balance", json!({})).result();
    for policy in [&b""[..], b"limits: [", b"limits:\n\t- max: 1 USDC", b"\xff\xfe\x00"] {
        project.write("project/.ai/policy.yaml", policy);
        project
            .call("x402_pay", payment("1 USDC", stranger(), "k"))
            .error("CONFIG_VALIDATION_ERROR");
    }
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn a_policy_saved_on_windows_is_the_same_policy() {
    let project =
        Project::with_policy(&format!("\u{feff}{}", TEN_USDC_A_DAY.replace('\n', "\r\n")));
    let error = project.call("x402_pay", payment("11 USDC", stranger(), "k"));
    error.error("POLICY_VIOLATION").assert_has(json!({"failed_at": {"line": 2}}));
}

#[test]
fn the_policy_is_checked_again_at_signing() {
    let project = Project::with_policy(TEN_USDC_A_DAY);
    let id = project.serve().open(payment("8 USDC", stranger(), "k"));
    let status = || project.call("x402_verify_settlement", id.clone()).result()["status"].take();

    project.configure("policy.yaml", "limits: [");
    project.call("x402_authorize_transaction", id.clone()).error("CONFIG_VALIDATION_ERROR");
    assert_eq!(status(), "ready");

    project.configure("policy.yaml", "limits: [{max: 5 USDC}]");
    project.call("x402_authorize_transaction", id.clone()).error("POLICY_VIOLATION");
    assert_eq!(status(), "failed");
    assert_eq!(project.cluster().transactions(), 0);
}
