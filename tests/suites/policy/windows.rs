//! Calendar and total limits, and when a refused payment would fit.

use std::thread;
use std::time::Duration;

use jiff::civil::{Time, Weekday};
use jiff::tz::{self, TimeZone};
use jiff::{Timestamp, ToSpan};
use serde_json::json;
use tests::{Json, Project, payment, stranger};

use super::refused;

/// A zone in which it is now early afternoon or morning, so that no period ends during a test. It
/// is never UTC, which would also be the answer if the zone were ignored.
fn zone_far_from_midnight() -> (String, TimeZone) {
    let hours = match 12 - Timestamp::now().to_zoned(TimeZone::UTC).hour() {
        0 => 1,
        hours => hours,
    };
    // These zones are named with the opposite sign.
    (format!("Etc/GMT{:+}", -hours), TimeZone::fixed(tz::offset(hours)))
}

#[test]
fn a_calendar_limit_starts_afresh_at_midnight_in_the_policys_zone() {
    let (name, zone) = zone_far_from_midnight();
    let today = Timestamp::now().to_zoned(zone.clone()).date();
    let project = Project::with_policy("limits: [{max: 8 USDC}]");
    let mut client = project.serve();
    client.pay(payment("8 USDC", stranger(), "a")).result();

    for (window, rule, next) in [
        ("day", "daily_limit_exceeded", today + 1.day()),
        ("week", "weekly_limit_exceeded", today.nth_weekday(1, Weekday::Monday).unwrap()),
        ("month", "monthly_limit_exceeded", today.last_of_month() + 1.day()),
    ] {
        let policy = format!("timezone: {name}\nlimits:\n  - {{max: 10 USDC, window: {window}}}");
        project.configure("policy.yaml", &policy);
        let midnight = zone.to_timestamp(next.to_datetime(Time::midnight())).unwrap();

        let error = refused(client.pay(payment("3 USDC", stranger(), "b")), rule, 3);
        error["details"].assert_has(json!({
            "current_spend": "8 USDC", "remaining": "2 USDC", "fits_at": midnight.as_millisecond(),
        }));
        assert!(error["message"].text().ends_with(&format!("calendar {window} ({name})")));
    }
    assert_eq!(project.cluster().transactions(), 1);
}

#[test]
fn a_total_outlives_its_process_and_waiting_is_not_offered() {
    let project = Project::with_policy("limits:\n  - {max: 10 USDC, window: total}");
    let vendor = stranger();
    project.call("x402_pay", payment("7 USDC", vendor, "a")).result();

    let answer = project.call("x402_pay", payment("4 USDC", vendor, "b"));
    refused(answer, "total_limit_exceeded", 2).assert_has(json!({
        "details": {"limit": "10 USDC", "remaining": "3 USDC", "fits_at": null},
        "hint": "Ask the operator to raise the limit. Do not split the payment, or pay a part of it.",
    }));
    project.call("x402_pay", payment("3 USDC", vendor, "b")).result();
    assert_eq!(project.cluster().usdc(vendor), 10_000_000);
}

#[test]
fn a_refused_payment_goes_through_at_fits_at() {
    let project = Project::with_policy("limits:\n  - {max: 5 USDC, window: 3s}");
    let mut client = project.serve();
    let mut pay = |key: usize| client.pay(payment("5 USDC", stranger(), &key.to_string()));

    // On a slow machine a payment may have left the window before the next is asked for.
    let mut answers = (0..20).map(|key| (key, pay(key)));
    let (key, answer) = answers.find(|(_, answer)| !answer.is_success()).unwrap();
    let error = refused(answer, "rolling_limit_exceeded", 2);
    let wait = error["details"]["fits_at"].as_i64().unwrap() - Timestamp::now().as_millisecond();
    thread::sleep(Duration::from_millis(wait.try_into().unwrap_or(0)));

    pay(key).result();
    assert_eq!(project.cluster().transactions(), key as u64 + 1);
}

#[test]
fn of_several_limits_the_one_that_binds_longest_is_named() {
    let project = Project::with_policy(
        "limits:\n  - {max: 9 USDC, window: 1h}\n  - {max: 10 USDC, window: 7d}\n",
    );
    let mut client = project.serve();
    let first = client.pay(payment("8 USDC", stranger(), "a")).result();

    let error = refused(client.pay(payment("3 USDC", stranger(), "b")), "weekly_limit_exceeded", 3);
    let signed = error["details"]["fits_at"].as_u64().unwrap() - 7 * 86_400_000;
    let time = |field: &str| first[field].as_u64().unwrap();
    assert!((time("created_at")..=time("settled_at")).contains(&signed), "{error:#}");
    assert!(error["hint"].text().starts_with("Wait until fits_at"), "{error:#}");
}

#[test]
fn a_limit_that_is_full_of_holds_says_to_cancel_and_not_to_wait() {
    let project = Project::with_policy("limits:\n  - {max: 10 USDC, window: 1h}");
    let mut client = project.serve();
    let held = client.open(payment("10 USDC", stranger(), "a"));

    let error = refused(client.pay(payment("1 USDC", stranger(), "b")), "hourly_limit_exceeded", 2);
    error["details"].assert_has(json!({"held": "10 USDC", "remaining": "0 USDC", "fits_at": null}));
    assert!(error["hint"].text().starts_with("Cancel a payment"), "{error:#}");

    client.call("x402_cancel_payment", held).result();
    client.pay(payment("1 USDC", stranger(), "b")).result();
    assert_eq!(project.cluster().transactions(), 1);
}
