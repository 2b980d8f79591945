//! Payments that wait for their time.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tests::Json;

use super::{OPS, Office, TIERS};

const AN_HOUR: i64 = 3600;
/// Long enough for one call to a server that is already running, on a busy machine.
const SOON: i64 = 8;

fn due_in(seconds: i64) -> Value {
    let at = Timestamp::now() + SignedDuration::from_secs(seconds);
    json!({"settlement_constraint": "scheduled", "execute_at": at.to_string()})
}

/// Schedules a payment through a server that is then killed.
#[track_caller]
fn schedule(office: &Office, amount: &str, seconds: i64) -> Value {
    let mut agent = office.project.serve();
    agent.budget("budget");
    let session = agent.pay(office.invoice(amount).with(due_in(seconds))).result();
    session.assert_has(json!({"paid": false}));
    session
}

#[test]
fn a_payment_goes_out_when_due_and_not_before_across_a_restart() {
    let office = Office::under(TIERS);
    schedule(&office, "7 USDC", AN_HOUR);
    let soon = schedule(&office, "5 USDC", SOON);

    let mut server = office.project.serve();
    office.wait_for(&["settled", "scheduled"]);
    let id = json!({"session_id": soon["session_id"]});
    let paid = server.call("x402_verify_settlement", id).result();
    assert!(paid["settled_at"].as_i64().unwrap() >= soon["execute_at"].as_i64().unwrap());
    server.budget("budget").assert_has(json!({"remaining": "1995 USDC"}));
    office.assert_paid(1, 5);
}

#[test]
fn a_scheduled_payment_needs_both_its_approval_and_its_time() {
    let office = Office::under(TIERS);
    let distant = schedule(&office, "300 USDC", AN_HOUR);
    let soon = schedule(&office, "200 USDC", SOON);
    office.approve(distant["approval_token"].text(), OPS).exits(0).says(&["when it is due"]);

    let _server = office.project.serve();
    office.approve(soon["approval_token"].text(), OPS).exits(0);
    office.wait_for(&["settled", "scheduled"]);
    office.assert_paid(1, 200);
}

#[test]
fn a_scheduled_payment_is_judged_by_the_policy_of_its_day() {
    let office = Office::under(TIERS);
    schedule(&office, "5 USDC", SOON);
    office.project.configure("policy.yaml", &TIERS.replace("2000 USDC", "4 USDC"));

    let _server = office.project.serve();
    office.wait_for(&["failed"]);
    office.assert_paid(0, 0);
}

#[test]
fn a_time_that_makes_no_sense_is_refused() {
    let office = Office::under(TIERS);
    let mut agent = office.project.serve();
    for when in [
        due_in(-AN_HOUR),
        due_in(400 * 24 * AN_HOUR),
        due_in(AN_HOUR).with(json!({"settlement_constraint": "immediate"})),
        json!({"settlement_constraint": "scheduled"}),
        json!({"execute_at": "tomorrow"}),
    ] {
        let answer = agent.pay(office.invoice("1 USDC").with(when));
        assert_eq!(answer.faulty_fields("INVALID_INPUT"), ["execute_at"]);
    }
    assert!(office.statuses().is_empty());
}
