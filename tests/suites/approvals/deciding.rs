//! Who may decide, and what each decision does.

use serde_json::json;
use tests::Json;

use super::{CFO, OPS, Office, TIERS};

#[test]
fn each_tier_needs_its_own_people() {
    let office = Office::under(TIERS);
    office.project.call("x402_pay", office.invoice("100 USDC")).result();
    let middle = office.ask(office.invoice("101 USDC"));
    let large = office.ask(office.invoice("600 USDC"));
    let _server = office.project.serve();

    office.approve(&middle, CFO).exits(1).says(&["not one of", OPS]);
    office.approve(&large, CFO).exits(0).says(&["still waits", "needs 1 of: ops@example.com"]);
    office.assert_paid(1, 100);

    office.run(&["approve", &middle, &large, &middle, "--as", "OPS@Example.com"]).exits(0);
    office.wait_for(&["settled"; 3]);
    office.assert_paid(3, 801);
}

#[test]
fn one_approver_twice_and_a_stranger_do_not_make_a_quorum() {
    let office = Office::under(TIERS);
    let token = office.ask(office.invoice("600 USDC"));
    office.approve(&token, OPS).exits(0);

    office.approve(&token, " Ops@Example.com").exits(1).says(&["already approved"]);
    office.approve(&token, "intern@example.com").exits(1).says(&["not one of", CFO]);
    office.run(&["approve", &token]).exits(1);
    office.run(&["reject", &token, "--as", "intern@example.com"]).exits(1);

    office.waiting()[0].assert_has(json!({"approved_by": [OPS]}));
    office.assert_paid(0, 0);
}

#[test]
fn a_wrong_token_does_not_stop_the_others() {
    let office = Office::under(TIERS);
    office.approve("appr_nothing", OPS).exits(1).says(&["appr_nothing", "no session"]);
    let token = office.ask(office.invoice("200 USDC"));

    let output = office.run(&["approve", "appr_nothing", &token, "--as", OPS]).exits(1);
    output.says(&["appr_nothing", "Approved by"]);
    office.assert_paid(1, 200);
}

#[test]
fn a_rejection_frees_the_budget_and_gives_the_agent_its_reason_for_ever() {
    let office = Office::under(TIERS);
    let invoice = office.invoice("600 USDC");
    let token = office.ask(invoice.clone());
    office.approve(&token, OPS).exits(0);
    let rejection = office.run(&["reject", &token, "--as", CFO, "--reason", "Not our\nvendor"]);
    rejection.exits(0).says(&["600 USDC", "Rejected by"]);

    for _ in 0..2 {
        let error = office.project.call("x402_pay", invoice.clone()).error("APPROVAL_REJECTED");
        error.assert_has(json!({"details": {"reason": "Not our vendor", "rejected_by": CFO}}));
    }
    office.approve(&token, CFO).exits(1).says(&["rejected"]);
    office.project.serve().budget("budget").assert_has(json!({"remaining": "2000 USDC"}));
    office.assert_paid(0, 0);
}

#[test]
fn an_approval_that_comes_too_late_pays_nothing_and_the_agent_may_ask_again() {
    let office = Office::under(&TIERS.replace("com]}", "com], timeout: 1s}"));
    let invoice = office.invoice("200 USDC");
    let session = office.project.call("x402_initialize_payment", invoice.clone()).result();
    let token = session["approval_token"].text();
    office.wait_for(&["expired"]);
    office.project.configure("policy.yaml", TIERS);

    assert!(office.waiting().is_empty());
    office.approve(token, OPS).exits(1).says(&["time ran out"]);
    office.project.call("x402_pay", invoice.clone()).error("APPROVAL_TIMEOUT");
    assert_ne!(office.ask(invoice), token);
    office.assert_paid(0, 0);
}

#[test]
fn an_agent_can_ask_for_an_approval_that_no_rule_does() {
    let office = Office::under("limits: [{max: 10 USDC}]");
    let deferred = json!({"settlement_constraint": "defer_until_approval"});
    let token = office.ask(office.invoice("1 USDC").with(deferred));
    office.run(&["approvals"]).says(&["defer_until_approval", "needs the operator"]);
    office.assert_paid(0, 0);

    office.run(&["approve", &token]).exits(0);
    office.assert_paid(1, 1);
}

#[test]
fn a_limit_that_asks_can_be_passed_and_one_that_denies_cannot() {
    let office = Office::under(
        "limits:
  - {name: soft, max: 5 USDC, window: 24h, on_exceed: approve}
  - {name: hard, max: 10 USDC, window: 24h}",
    );
    let token = office.ask(office.invoice("6 USDC"));
    office.project.call("x402_pay", office.invoice("5 USDC")).error("POLICY_VIOLATION");

    office.run(&["approve", &token]).exits(0).says(&["soft"]);
    office.assert_paid(1, 6);
}

#[test]
fn a_vote_is_held_to_the_policy_as_it_now_is() {
    let office = Office::under(TIERS);
    let token = office.ask(office.invoice("600 USDC"));
    office.approve(&token, OPS).exits(0);

    let without_cfo = TIERS.replace(", cfo@example.com], quorum: 2", "]");
    office.project.configure("policy.yaml", &without_cfo);
    office.approve(&token, CFO).exits(1).says(&["not one of"]);
    office.assert_paid(0, 0);

    office.approve(&token, OPS).exits(0);
    office.assert_paid(1, 600);
}
