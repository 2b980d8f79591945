//! A policy as people really write it: with slips, with gaps, and in their own spelling.

use serde_json::{Value, json};
use tests::{Json, Project, payment, stranger};

use super::refused;
use crate::TEN_USDC_A_DAY;

fn check(project: &Project, status: i32) -> Value {
    let output = project.bursar().run(&["check", "--json"]).exits(status);
    serde_json::from_str::<Value>(&output.stdout).unwrap()["mistakes"].take()
}

#[test]
fn a_mistake_stops_payments_and_is_shown_with_its_line_and_a_suggestion() {
    let project = Project::new();
    let mut client = project.serve();
    client.call("x402_query_balance", json!({})).result();
    for (third_line, suggestion) in [
        ("aprovals: [{above: 1 USDC}]", "`approvals`"),
        ("  - {max: 1 USDC, windw: 24h}", "`window`"),
        ("  - {max: 1 USDC, when: {agnet: ana}}", "`agent`"),
        ("  - {max: 1 USDC, on_exceed: aprove}", "`approve`"),
        ("limits: []", "line 1"),
        ("  - {max: 1 USDC, max: 9 USDC}", "line 3"),
        ("  - {max: 1 USCD}", "`USDC`"),
        ("approvals: [{above: 1 USD}]", "`USDC`"),
        ("  - {max: 1 USDC, window: -24h}", "`24h`"),
        ("  - {max: 1 USDC, window: weekly}", "`week`"),
        ("timezone: Europe/Berln", "`Europe/Berlin`"),
        ("approvals: [{above: 1 USDC, approvers: [ana, ben], quorum: 3}]", "lower it to 2"),
        ("approvals: [{above: 1 USDC, approvers: [a@b.org, A@B.org], quorum: 2}]", "lower it to 1"),
    ] {
        project.configure("policy.yaml", &format!("{TEN_USDC_A_DAY}{third_line}\n"));
        let mistakes = check(&project, 1);
        let [mistake] = mistakes.items() else { panic!("{mistakes:#}") };
        mistake.assert_has(json!({"severity": "error", "file": ".ai/policy.yaml", "line": 3}));
        assert!(mistake["help"].to_string().contains(suggestion), "{mistake:#}");

        let error = client.pay(payment("1 USDC", stranger(), "k")).error("CONFIG_VALIDATION_ERROR");
        error["failed_at"].assert_has(json!({"config_path": ".ai/policy.yaml", "line": 3}));
    }
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn check_warns_of_what_is_left_unguarded_and_still_succeeds() {
    let project = Project::with_policy(
        "limits:
  - {max: 10 USDC, window: 24h}
  - {max: 1 SOL}
  - {max: 5 USDC, when: {tool: [tip, payment, x402.pay]}}
approvals:
  - {above: 1 SOL}",
    );
    project.configure("tools/tip.yaml", "executor_id: x402_pay\n");

    let warnings = check(&project, 0);
    let found =
        warnings.items().iter().map(|it| format!("{} {}", it["line"], it["problem"].text()));
    assert_eq!(
        Vec::from_iter(found),
        [
            "2 USDC has no approval rule",
            "3 SOL has no limit with a window",
            "6 never applies: `per_payment_limit_exceeded` refuses more than 1 SOL",
        ]
    );
    project.bursar().run(&["check"]).exits(0).says(&[".ai/policy.yaml:3", "0 errors, 3 warnings"]);
    project.bursar().run(&["doctor"]).exits(0).says(&["3 warnings in .ai/policy.yaml"]);
}

#[test]
fn the_starter_gives_no_warning() {
    let project = Project::new();
    project.bursar().run(&["init"]).exits(0);
    assert_eq!(check(&project, 0), json!([]));
}

#[test]
fn ordinary_spellings_are_the_same_rule() {
    let (project, vendor) = (Project::new(), stranger());
    let mut client = project.serve();
    client.pay(payment("1 USDC", vendor, "a")).result();
    for (max, window, contact) in [
        ("5000 USDC", "24h", "vendor@example.com"),
        ("5000usdc", "24 hours", "Vendor@Example.COM"),
        ("5,000.00 Usdc", "1d", "VENDOR@EXAMPLE.COM"),
        ("\"5000 USDC\"", "1 Day", "'vendor@example.com'"),
    ] {
        let policy =
            format!("limits:\n- max: {max}\n  window: {window}\ncontacts:\n  {contact}: {vendor}");
        project.configure("policy.yaml", &policy);

        let answer = client.pay(payment("5000 USDC", "vendor@Example.com", "b"));
        refused(answer, "daily_limit_exceeded", 2).assert_has(json!({
            "message": "Paying 5000 USDC would pass the limit of 5000 USDC in 24 hours",
            "details": {"remaining": "4999 USDC"},
        }));
    }
}
