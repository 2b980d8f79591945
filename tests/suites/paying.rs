//! Each payment tool, when all is well.

use serde_json::json;
use solana_sdk::signature::Signature;
use tests::{Json, Project, payment, stranger};

use crate::TEN_USDC_A_DAY;

#[test]
fn a_new_sandbox_has_a_funded_wallet() {
    let project = Project::new();
    let balance = project.call("x402_query_balance", json!({})).result();
    let cluster = project.cluster();
    balance.assert_has(json!({
        "address": cluster.wallet().to_string(),
        "network": "sandbox",
        "balances": {"SOL": "100 SOL", "USDC": "50000 USDC"},
    }));
    assert_eq!(cluster.lamports(cluster.wallet()), 100_000_000_000);
    assert_eq!(cluster.usdc(cluster.wallet()), 50_000_000_000);
}

#[test]
fn pays_usdc_and_sol_exactly() {
    let (project, vendor) = (Project::new(), stranger());
    let mut client = project.serve();
    let arguments = payment("4.020 USDC", vendor, "a").with(json!({"purpose": "Übersetzung"}));
    let session = client.pay(arguments).result();
    session.assert_has(json!({
        "status": "settled", "paid": true, "replayed": false, "requires_human_approval": false,
        "network": "sandbox", "amount": "4.02 USDC", "recipient": vendor.to_string(),
        "purpose": "Übersetzung",
    }));
    assert!(session["session_id"].text().starts_with("sess_"));
    assert!(session["network_fee"].text().ends_with(" SOL"));
    assert!(session["tx_signature"].text().parse::<Signature>().is_ok());
    let time = |field: &str| session[field].as_u64().unwrap();
    assert!(time("created_at") <= time("settled_at"));
    client.pay(payment("0.1 SOL", vendor, "b")).result();

    let cluster = project.cluster();
    assert_eq!((cluster.usdc(vendor), cluster.lamports(vendor)), (4_020_000, 100_000_000));
    assert_eq!(cluster.usdc(cluster.wallet()), 49_995_980_000);
    assert_eq!(cluster.transactions(), 2);
}

#[test]
fn reads_amounts_as_people_write_them() {
    let project = Project::with_policy("limits: [{max: 2000 USDC}, {max: 1 SOL}]");
    let mut client = project.serve();
    for (written, usdc, lamports) in [
        ("250usdc", 250_000_000, 0),
        ("1,000.50 USDC", 1_000_500_000, 0),
        ("0.000001 USDC", 1, 0),
        (".5 SOL", 0, 500_000_000),
    ] {
        let vendor = stranger();
        client.pay(payment(written, vendor, written)).result();
        let cluster = project.cluster();
        assert_eq!((cluster.usdc(vendor), cluster.lamports(vendor)), (usdc, lamports), "{written}");
    }
}

#[test]
fn initializing_holds_and_authorizing_pays() {
    let (project, vendor) = (Project::with_policy(TEN_USDC_A_DAY), stranger());
    let mut client = project.serve();
    let arguments = json!({"amount": "3 USDC", "recipient": vendor.to_string()});
    let session = client.call("x402_initialize_payment", arguments).result();
    let id = json!({"session_id": session["session_id"]});
    session.assert_has(json!({
        "status": "ready", "paid": false,
        "next": {"tool": "x402_authorize_transaction", "arguments": id},
    }));
    client.budget("budget").assert_has(
        json!({"limit": "10 USDC", "spent": "0 USDC", "held": "3 USDC", "remaining": "7 USDC"}),
    );
    assert_eq!(project.cluster().transactions(), 0);

    for replayed in [false, true] {
        let session = client.call("x402_authorize_transaction", id.clone()).result();
        session.assert_has(json!({"status": "settled", "replayed": replayed}));
    }
    client.budget("budget").assert_has(json!({"spent": "3 USDC", "held": "0 USDC"}));
    assert_eq!((project.cluster().usdc(vendor), project.cluster().transactions()), (3_000_000, 1));
}

#[test]
fn verifying_follows_a_payment_from_unsent_to_finalized() {
    let project = Project::new();
    let mut client = project.serve();
    let id = client.open(payment("1 USDC", stranger(), "k"));
    let unsent = client.call("x402_verify_settlement", id.clone()).result();
    unsent.assert_has(json!({"settlement_state": "not_sent", "status": "ready"}));

    let session = client.call("x402_authorize_transaction", id.clone()).result();
    project.cluster().sandbox().skip_blocks(40).unwrap();
    for question in [id.clone(), json!({"tx_signature": session["tx_signature"]})] {
        let answer = client.call("x402_verify_settlement", question).result();
        answer.assert_has(id.with(json!({"settlement_state": "finalized", "paid": true})));
    }

    let unknown = json!({"tx_signature": Signature::from([7; 64]).to_string()});
    let answer = client.call("x402_verify_settlement", unknown).result();
    answer.assert_has(json!({"settlement_state": "not_found"}));
}

#[test]
fn an_estimate_gives_the_decision_and_holds_nothing() {
    let (project, vendor) = (Project::with_policy(TEN_USDC_A_DAY), stranger());
    let mut client = project.serve();
    let question = |amount| json!({"amount": amount, "recipient": vendor.to_string()});

    let first = client.call("x402_estimate_fees", question("10 USDC")).result();
    assert_eq!(first["decision"], "allow");
    assert!(first["network_fee"] != "0 SOL" && first["account_rent"] != "0 SOL", "{first:#}");
    let over = client.call("x402_estimate_fees", question("10.000001 USDC")).result();
    over.assert_has(json!({"decision": "deny", "rule": "budget"}));
    client.budget("budget").assert_has(json!({"remaining": "10 USDC"}));
    assert_eq!(project.cluster().transactions(), 0);

    client.pay(payment("1 USDC", vendor, "k")).result();
    let second = client.call("x402_estimate_fees", question("2 USDC")).result();
    assert_eq!(second["account_rent"], "0 SOL");
}

#[test]
fn a_payment_that_the_wallet_cannot_cover_goes_through_once_it_is_funded() {
    let (project, vendor) = (Project::with_policy("limits: [{max: 1000 SOL}]"), stranger());
    let mut client = project.serve();
    let error = client.pay(payment("100 SOL", vendor, "k")).error("INSUFFICIENT_BALANCE");
    error.assert_has(json!({"effect": "none", "details": {"available": "100 SOL"}}));

    let cluster = project.cluster();
    cluster.sandbox().airdrop(&cluster.wallet(), 1_000_000_000).unwrap();
    client.pay(payment("100 SOL", vendor, "k")).result();
    assert_eq!((cluster.lamports(vendor), cluster.transactions()), (100_000_000_000, 1));
}
