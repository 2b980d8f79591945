//! A clock that once ran fast leaves the ledger's time in the future.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use solana_sdk::account::Account;
use solana_sdk::sysvar;
use tests::{Json, Project, payment, stranger};

const DAY: i64 = 86_400_000;

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis().try_into().unwrap()
}

/// What one write under a clock that is a year fast leaves behind.
fn jump(project: &Project) {
    let ledger =
        project.files("state/sandboxes").into_iter().find(|it| it.ends_with("ledger.sqlite"));
    let ledger = rusqlite::Connection::open(ledger.unwrap()).unwrap();
    ledger.execute("UPDATE ledger SET clock = ?1", [now() + 365 * DAY]).unwrap();
}

#[track_caller]
fn assert_names_the_clock(error: Value) {
    assert!(error["message"].text().contains("while the clock says"), "{error}");
    assert!(error["hint"].text().contains("`bursar ledger repair-clock`"), "{error}");
    assert_eq!(error["retryable"], false);
}

#[test]
fn the_clock_is_named_and_its_repair_frees_no_budget() {
    let project = Project::with_policy(
        "limits: [{name: budget, max: 10 USDC, window: 24h}]\nrate_limits: {payments: 2/2s}",
    );
    let pay =
        |amount, more| project.call("x402_pay", payment(amount, stranger(), amount).with(more));
    let next_week = json!({"execute_at": jiff::Timestamp::from_millisecond(now() + 7 * DAY).unwrap().to_string()});
    pay("3 USDC", json!({})).result();
    jump(&project);
    pay("4 USDC", json!({})).result();
    let open =
        project.call("x402_initialize_payment", payment("1 USDC", stranger(), "open")).result();

    assert_names_the_clock(pay("2 USDC", json!({})).error("RATE_LIMIT_EXCEEDED"));
    assert_names_the_clock(pay("2.5 USDC", json!({})).error("POLICY_VIOLATION"));
    assert_names_the_clock(pay("0.5 USDC", next_week.clone()).error("STORAGE_ERROR"));
    project.bursar().run(&["doctor"]).exits(1).says(&["bursar ledger repair-clock"]);

    project.bursar().run(&["ledger", "repair-clock", "--as", "ada"]).exits(0).says(&["Repaired"]);
    project.serve().budget("budget").assert_has(json!({"spent": "7 USDC", "held": "1 USDC"}));
    let fits_at =
        pay("9 USDC", json!({})).error("POLICY_VIOLATION")["details"]["fits_at"].as_i64().unwrap();
    assert!((now() + DAY / 2..now() + DAY + 1).contains(&fits_at));
    let open =
        project.call("x402_verify_settlement", json!({"session_id": open["session_id"]})).result();
    assert!((now()..now() + DAY).contains(&open["expires_at"].as_i64().unwrap()));
    crate::controls::eventually("the rate has room", || {
        pay("0.5 USDC", next_week.clone()).is_success()
    });
    project.bursar().run(&["audit", "verify", "--cluster"]).exits(0);
    project.bursar().run(&["audit", "export"]).exits(0).says(&["clock_repaired", "ada"]);
    project.bursar().run(&["ledger", "repair-clock"]).exits(0).says(&["Nothing was changed"]);
}

#[test]
fn a_clock_that_is_behind_the_clusters_repairs_nothing() {
    let project = Project::new();
    project.call("x402_pay", payment("1 USDC", stranger(), "key")).result();
    jump(&project);
    let mut clock = Account::new(1, 40, &sysvar::ID);
    clock.data[32..].copy_from_slice(&((now() + 365 * DAY) / 1000).to_le_bytes());
    project.cluster().sandbox().set_account(&sysvar::clock::ID, &clock).unwrap();
    project.bursar().run(&["ledger", "repair-clock"]).exits(1).says(&["the cluster says"]);
}
