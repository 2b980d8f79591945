//! Limits, the fee budget and contacts.

use std::thread;
use std::time::Duration;

use serde_json::json;
use tests::{Json, Project, payment, stranger};

use crate::TEN_USDC_A_DAY;

#[test]
fn a_refusal_says_which_line_refused_and_what_would_fit() {
    let project = Project::with_policy(
        "version: 1\nlimits:\n  - max: 5000 USDC\n  - max: 5000 USDC\n    window: 24h\n",
    );
    let (mut client, vendor) = (project.serve(), stranger());
    let first = client.pay(payment("4800 USDC", vendor, "a")).result();

    let error = client.pay(payment("500 USDC", vendor, "b")).error("POLICY_VIOLATION");
    error.assert_has(json!({
        "message": "Paying 500 USDC would pass the limit of 5000 USDC in 24 hours",
        "details": {
            "policy_name": "daily_limit_exceeded", "limit": "5000 USDC",
            "current_spend": "4800 USDC", "requested_amount": "500 USDC", "remaining": "200 USDC",
        },
        "retryable": false, "category": "policy", "effect": "none", "cause": null,
        "chain": ["x402_pay", "payment"],
        "failed_at": {"tool_id": "payment", "config_path": ".ai/policy.yaml", "line": 4},
    }));
    let a_day_later = first["created_at"].as_u64().unwrap() + 86_400_000;
    assert!(error["details"]["fits_at"].as_u64() >= Some(a_day_later), "{error:#}");

    client.pay(payment("200.000001 USDC", vendor, "b")).error("POLICY_VIOLATION");
    client.pay(payment("200 USDC", vendor, "b")).result();
    assert_eq!(project.cluster().usdc(vendor), 5_000_000_000);
}

#[test]
fn a_limit_without_a_window_is_for_each_payment() {
    let (project, vendor) = (Project::with_policy("limits: [{max: 5 USDC}]"), stranger());
    let mut client = project.serve();
    let error = client.pay(payment("5.000001 USDC", vendor, "a")).error("POLICY_VIOLATION");
    assert_eq!(error["details"]["policy_name"], "per_payment_limit_exceeded");
    client.pay(payment("5 USDC", vendor, "a")).result();
    client.pay(payment("4 USDC", vendor, "b")).result();
    assert_eq!(project.cluster().usdc(vendor), 9_000_000);
}

#[test]
fn spending_leaves_a_rolling_window() {
    let project = Project::with_policy("limits: [{max: 5 USDC, window: 1s}]");
    let mut client = project.serve();
    client.pay(payment("5 USDC", stranger(), "a")).result();
    thread::sleep(Duration::from_millis(1100));
    client.pay(payment("5 USDC", stranger(), "b")).result();
    assert_eq!(project.cluster().transactions(), 2);
}

#[test]
fn a_hold_counts_like_spending() {
    let project = Project::with_policy(TEN_USDC_A_DAY);
    let mut client = project.serve();
    let id = client.open(payment("8 USDC", stranger(), "a"));
    client.pay(payment("3 USDC", stranger(), "b")).error("POLICY_VIOLATION");
    // It does not count against its own session.
    client.call("x402_authorize_transaction", id).result();
    assert_eq!(project.cluster().transactions(), 1);
}

#[test]
fn an_asset_that_no_limit_names_is_not_paid() {
    let project = Project::with_policy(TEN_USDC_A_DAY);
    project.call("x402_pay", payment("0.1 SOL", stranger(), "k")).error("POLICY_VIOLATION");
    project.call("x402_query_balance", json!({})).result();
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn the_fee_budget_bounds_account_rent() {
    let project = Project::with_policy(&format!("{TEN_USDC_A_DAY}fees: {{max: 0.003 SOL}}"));
    let (mut client, known) = (project.serve(), stranger());
    client.pay(payment("1 USDC", known, "a")).result();
    let error = client.pay(payment("1 USDC", stranger(), "b")).error("POLICY_VIOLATION");
    assert_eq!(error["details"]["limit"], "0.003 SOL");
    client.pay(payment("2 USDC", known, "c")).result();

    let cluster = project.cluster();
    assert!(100_000_000_000 - cluster.lamports(cluster.wallet()) <= 3_000_000);
    assert_eq!(cluster.transactions(), 2);
}

#[test]
fn a_contact_is_paid_at_its_address_and_a_near_miss_is_not() {
    let vendor = stranger();
    let policy = format!("{TEN_USDC_A_DAY}contacts:\n  vendor@example.com: {vendor}\n");
    let project = Project::with_policy(&policy);
    let mut client = project.serve();
    client.pay(payment("1 USDC", "vendor@example.com", "a")).result();
    client.pay(payment("2 USDC", "vendor@example.org", "b")).error("INVALID_RECIPIENT");
    assert_eq!((project.cluster().usdc(vendor), project.cluster().transactions()), (1_000_000, 1));
}

#[test]
fn the_starter_policy_lets_only_small_payments_through() {
    let (project, vendor) = (Project::new(), stranger());
    let mut client = project.serve();
    client.pay(payment("100 USDC", vendor, "a")).result();
    client.pay(payment("1 SOL", vendor, "b")).result();
    for large in ["100.000001 USDC", "10000 USDC", "1.000000001 SOL"] {
        let session = client.pay(payment(large, vendor, large)).result();
        session.assert_has(json!({"status": "pending_approval"}));
    }
    client.pay(payment("25001 USDC", vendor, "c")).error("POLICY_VIOLATION");
    client.pay(payment("51 SOL", vendor, "d")).error("POLICY_VIOLATION");
    assert_eq!(project.cluster().transactions(), 2);
}
