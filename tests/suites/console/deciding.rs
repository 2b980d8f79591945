//! Approving, rejecting and freezing.

use serde_json::json;
use tests::{Json, payment, stranger};

use super::{CFO, OPS, Office};

#[test]
fn a_console_alone_pays_what_two_approvers_release() {
    let office = Office::open();
    let (token, ops, cfo) = (office.ask("600 USDC"), office.sign_in(OPS), office.sign_in(CFO));
    let (review, form) = (format!("/approvals/{token}"), format!("id={token}"));
    let vendor = office.vendor.to_string();
    ops.get("/approvals")
        .says(200, &["600.00 USDC", &vendor, "Never paid before", "policy line 5"]);

    ops.vote("/approve", &form).says(200, &["You approved 1 payment for 600.00 USDC"]);
    ops.get(&review).says(200, &["You have approved it", "Needs cfo@example.com."]);
    ops.vote("/approve", &form).says(200, &["You approved 1 payment", "Needs cfo@example.com."]);
    office
        .sign_in("intern")
        .vote("/approve", &form)
        .says(200, &["You are not one of its approvers"]);
    assert_eq!(office.sign_in("intern").post("/cancel", &form).status, 403);
    assert_eq!(office.project.cluster().transactions(), 0);

    assert_eq!(cfo.post("/approve", &form).status, 303);
    cfo.waits_for(&review, "It has been paid.");
    assert_eq!(office.project.cluster().usdc(office.vendor), 600_000_000);
    let approved = format!("Approved by {CFO} (account console:tok_");
    cfo.get(&format!("/payments/{token}")).says(200, &[&approved, "Paid in slot"]);
    cfo.get(&format!("/approvals/{}", office.ask("101 USDC"))).says(200, &["Paid before"]);
}

#[test]
fn a_selection_decides_what_it_names_and_says_what_did_not_count() {
    let office = Office::open();
    let [first, second, third] = ["101 USDC", "102 USDC", "103 USDC"].map(|it| office.ask(it));
    let (ops, selection) = (office.sign_in(OPS), format!("id={first}&id={second}&id={first}"));
    ops.follow(&ops.get(&format!("/review?{selection}")))
        .says(200, &["Approve 2 payments for 203.00 USDC"]);

    for reason in ["+".to_owned(), "x".repeat(501), "a%00".to_owned()] {
        assert_eq!(ops.post("/reject", &format!("id={first}&reason={reason}")).status, 400);
    }
    assert_eq!(ops.post("/reject", &format!("id={first}&reason=Too+dear")).status, 303);
    ops.vote("/approve", &format!("id={third}&shown=0"))
        .says(200, &["It changed while you were deciding"]);
    ops.vote("/approve", &selection)
        .says(200, &["You approved 1 payment", "did not count for 101.00 USDC", "Too dear"]);

    ops.waits_for(&format!("/approvals/{second}"), "It has been paid.");
    assert_eq!(office.project.cluster().usdc(office.vendor), 102_000_000);
    ops.get(&format!("/approvals/{first}")).says(200, &["Too dear"]);
    ops.get(&format!("/approvals/{third}")).says(200, &["Nobody yet"]);
}

#[test]
fn the_switch_freezes_every_process_even_under_a_broken_policy() {
    let office = Office::open();
    let ops = office.sign_in(OPS);
    office.project.configure("policy.yaml", "limits: 7");
    ops.get("/").says(200, &["Freeze payments"]);
    assert_eq!(ops.post("/freeze", "agent=").status, 303);
    office.project.configure("policy.yaml", super::POLICY);

    ops.get("/payments").says(200, &["All payments are frozen. ops@example.com froze them"]);
    let refused = office.project.call("x402_pay", payment("1 USDC", office.vendor, "one"));
    assert_eq!(refused.error("POLICY_VIOLATION")["details"]["policy_name"], "frozen");

    ops.post("/freeze", "agent=other");
    ops.post("/unfreeze", "");
    ops.get("/")
        .says(200, &["Payments by other are frozen.", "No agent called other has ever paid"]);
    assert_eq!(office.pay("1 USDC", "Thawed")["status"], "settled");
    let log = office.audit_log();
    let is_switch = |line: &&str| line.contains(r#"frozen\",\"facts"#);
    let switched = Vec::from_iter(log.lines().filter(is_switch));
    assert_eq!(switched.len(), 3, "{log}");
    assert!(switched.iter().all(|line| line.contains(OPS) && line.contains("console:tok_")));
}

#[test]
fn a_batch_is_one_approval_that_shows_its_rows_and_ends_on_the_statement() {
    let office = Office::open();
    let row = |amount, reference| json!({"amount": amount, "recipient": office.vendor.to_string(), "reference": reference});
    let batch = json!({"idempotency_key": "run", "payments": [row("60 USDC", "<b>A</b>"), row("70 USDC", "B")]});
    let waiting = office.project.call("x402_pay_batch", batch).result();
    let (token, ops) = (waiting["approval_token"].as_str().unwrap(), office.sign_in(OPS));
    ops.get("/approvals")
        .says(200, &["2 payments for 130.00 USDC", "1 recipient never paid before"]);
    let review = ops.get(&format!("/approvals/{token}")).header("location").unwrap().to_owned();
    ops.get(&review)
        .says(200, &["Approve 2 payments for 130.00 USDC", "60.00 USDC", "the total is above"]);

    assert_eq!(ops.post("/approve", &format!("id={token}")).status, 303);
    ops.waits_for(&review, "Settled: 2.");
    assert_eq!(office.project.cluster().usdc(office.vendor), 130_000_000);
    ops.get("/statement").says(200, &["It adds up", "130.00 USDC", "70.00 USDC"]);
    assert_eq!(ops.get("/statement?month=May").status, 400);
    ops.get("/statement.csv").says(200, &["USDC,closing"]);
}

#[test]
fn a_button_decides_only_the_rows_that_it_showed() {
    let office = Office::open();
    let rows = json!([
        {"amount": "101 USDC", "recipient": office.vendor.to_string(), "idempotency_key": "one"},
        {"amount": "400 USDC", "recipient": "later", "idempotency_key": "two"},
    ]);
    let batch = json!({"idempotency_key": "run", "payments": rows, "skip_bad_rows": true});
    let call = || office.project.call("x402_pay_batch", batch.clone()).result();
    let (token, ops) = (call()["approval_token"].text().to_owned(), office.sign_in(OPS));
    let review = ops.get(&format!("/approvals/{token}")).header("location").unwrap().to_owned();
    ops.get(&review).says(200, &["Approve 101.00 USDC"]);

    office.sign_in(OPS).post("/approve", &format!("id={token}"));
    ops.waits_for(&review, "Settled: 1.");
    let later = stranger();
    office
        .project
        .configure("policy.yaml", &format!("{}contacts: {{later: {later}}}\n", super::POLICY));
    assert_eq!(call()["status"], "pending_approval");
    assert!(!ops.get(&review).text().contains("Approve 400"));
    let form = format!("id={token}&{}", review.split_once('?').unwrap().1);
    ops.vote("/approve", &form).says(200, &["It changed while you were deciding", "Nobody yet"]);
}

#[test]
fn todays_approvers_decide_and_two_rules_on_one_line_both_count() {
    let office = Office::open();
    let (token, cfo) = (office.ask("600 USDC"), office.sign_in(CFO));
    let configure = |rules: String| {
        office.project.configure(
            "policy.yaml",
            &format!("limits: [{{max: 2000 USDC}}]\napprovals: [{rules}]"),
        )
    };
    configure("{above: 1000 USDC, approvers: [new]}".to_owned());
    cfo.vote("/approve", &format!("id={token}"))
        .says(200, &["You are not one of its approvers. Ask new."]);

    configure(format!(
        "{{above: 10 USDC, approvers: [{OPS}]}}, {{above: 100 USDC, approvers: [{CFO}]}}"
    ));
    cfo.get("/approvals").says(200, &["Needs you", "The policy has changed"]);
    office
        .sign_in(OPS)
        .vote("/approve", &format!("id={token}"))
        .says(200, &["Needs cfo@example.com."]);
    cfo.post("/approve", &format!("id={token}"));
    cfo.waits_for(&format!("/approvals/{token}"), "It has been paid.");
    assert_eq!(office.project.cluster().usdc(office.vendor), 600_000_000);
}
