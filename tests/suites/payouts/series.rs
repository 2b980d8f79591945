//! Payments that recur.

use jiff::{SignedDuration, Timestamp};

use super::*;

/// Four weekly payments, the first `seconds` from now.
fn weekly(amount: &str, vendor: Pubkey, seconds: i64) -> Value {
    let first = Timestamp::now() + SignedDuration::from_secs(seconds);
    let repeat = json!({"every": "week", "until": (first + SignedDuration::from_hours(24 * 24)).strftime("%F").to_string()});
    payment(amount, vendor, "rent")
        .with(json!({"execute_at": first.to_string(), "repeat": repeat, "reference": "LEASE"}))
}

impl Company {
    /// Moves the ledger's time on, as if no server had run for so long.
    fn pass_days(&self, days: i64) {
        let ledger = self
            .project
            .files("state/ledgers")
            .into_iter()
            .find(|it| it.extension().is_some_and(|it| it == "sqlite"));
        let sql = "UPDATE ledger SET clock = clock + ?1 * 86400000 + 60000";
        tests::open_database(ledger.unwrap()).execute(sql, [days]).unwrap();
    }
}

#[test]
fn each_instalment_is_paid_once_when_due_and_missed_ones_are_not_made_up() {
    let company = Company::under(POLICY);
    let vendor = company.payee();
    let asked = weekly("10 USDC", vendor, -1);
    let first = company.pay(asked.clone()).result();
    first.assert_has(json!({"paid": true, "replayed": false, "series": {"instalments": 4, "total": "40 USDC", "counts": {"scheduled": 3}}}));
    let other =
        asked.clone().with(json!({"repeat": {"every": "day", "until": asked["repeat"]["until"]}}));
    assert_eq!(company.pay(other).faulty_fields("IDEMPOTENCY_CONFLICT"), ["repeat"]);

    company.pass_days(14);
    company.run(&["reconcile"]).exits(0);
    let again = company.pay(asked).result();
    again.assert_has(json!({"replayed": true, "series": {"missed": [2], "counts": {"settled": 2, "scheduled": 1}}}));
    let cancelled = company
        .project
        .call("x402_cancel_payment", json!({"session_id": first["session_id"]}))
        .result();
    cancelled.assert_has(json!({"status": "cancelled", "instalment": 4}));
    company.pass_days(7);
    company.run(&["reconcile"]).exits(0);
    assert_eq!(company.usdc(vendor), 20 * USDC);
}

#[test]
fn the_approver_sees_the_whole_series_and_each_instalment_is_judged_on_its_day() {
    let company = Company::under(POLICY);
    let vendor = company.payee();
    let waiting = company.pay(weekly("30 USDC", vendor, 30)).result();
    assert_eq!(waiting["status"], "pending_approval");
    company
        .run(&["approvals"])
        .exits(0)
        .says(&["4 payments of 30 USDC, one each week", "120 USDC"]);
    company.run(&["approve", waiting["approval_token"].text(), "--as", "ops"]).exits(0);
    company.pass_days(0);
    company.run(&["reconcile"]).exits(0);
    company.project.configure("policy.yaml", &POLICY.replace("200 USDC", "20 USDC"));
    company.pass_days(7);
    company.run(&["reconcile"]);

    let series = json!({"session_id": waiting["series_id"]});
    let counts =
        company.project.call("x402_verify_settlement", series).result()["series"]["counts"].clone();
    assert_eq!(
        (counts, company.usdc(vendor)),
        (json!({"scheduled": 2, "settled": 1, "failed": 1}), 30 * USDC)
    );
    company
        .run(&["payments", "cancel", waiting["series_id"].text()])
        .exits(0)
        .says(&["2 payments"]);
}

#[test]
fn a_repeat_that_makes_no_sense_is_refused() {
    let company = Company::under(POLICY);
    for wrong in [
        json!({"execute_at": null}),
        json!({"repeat": {"every": "day", "until": "2020-01-01"}}),
        json!({"repeat": {"every": "day", "until": "2099-01-01"}}),
        json!({"repeat": {"every": "day", "until": "soon"}}),
    ] {
        assert_eq!(
            company
                .pay(weekly("1 USDC", stranger(), 60).with(wrong))
                .faulty_fields("INVALID_INPUT"),
            ["repeat"]
        );
    }
}
