//! Airdrops on the sandbox, and `sandbox reset`.

use sandbox::Sandbox;
use serde_json::json;
use tests::{Json, Project, payment, stranger};

use super::{ONE_SOL, address_in, printed};
use crate::{TEN_USDC_A_DAY, node};

const RESET: &[&str] = &["sandbox", "reset"];

#[test]
fn an_airdrop_adds_just_what_was_asked() {
    let project = Project::new();
    let wallet = address_in(&printed(&project.bursar(), &["wallet", "address"], 0));
    let cluster = project.cluster();
    let holdings = || (cluster.lamports(wallet), cluster.usdc(wallet));
    let cases: [(&[&str], i32, u64, u64); 9] = [
        (&[], 0, ONE_SOL, 0),
        (&[], 0, ONE_SOL, 0),
        (&["2.5"], 0, 2_500_000_000, 0),
        (&["500", "USDC"], 0, 0, 500_000_000),
        (&["0"], 2, 0, 0),
        (&["1 DOGE"], 2, 0, 0),
        (&["0.0000000001"], 2, 0, 0),
        (&["18446744073 SOL"], 1, 0, 0),
        (&["18446744073709 USDC"], 1, 0, 0),
    ];
    for (amount, status, more_lamports, more_usdc) in cases {
        let (lamports, usdc) = holdings();
        project.bursar().run(&[&["wallet", "airdrop"], amount].concat()).exits(status);
        assert_eq!(holdings(), (lamports + more_lamports, usdc + more_usdc), "{amount:?}");
    }
}

#[test]
fn a_short_wallet_is_named_in_the_hint_and_pays_once_it_is_funded() {
    let project = Project::with_policy("limits: [{max: 1000 SOL}, {max: 100000 USDC}]");
    let vendor = stranger();
    for amount in ["500 SOL", "60000 USDC"] {
        let invoice = payment(amount, vendor, amount);
        let error = project.call("x402_pay", invoice.clone()).error("INSUFFICIENT_BALANCE");
        assert!(error["hint"].text().contains(&project.cluster().wallet().to_string()), "{error}");
        project.bursar().run(&["wallet", "airdrop", amount]).exits(0);
        project.call("x402_pay", invoice).result();
    }
    let cluster = project.cluster();
    assert_eq!((cluster.lamports(vendor), cluster.usdc(vendor)), (500 * ONE_SOL, 60_000_000_000));
}

#[test]
fn a_reset_is_refused_beside_a_server_and_else_forgets_keys_spend_and_freezes() {
    let (project, vendor) = (Project::with_policy(TEN_USDC_A_DAY), stranger());
    let invoice = payment("8 USDC", vendor, "k");
    let mut client = project.serve();
    client.pay(invoice.clone()).result();
    let old = project.cluster().wallet();

    project.bursar().run(RESET).exits(1).says(&["in use", "Stop every server"]);
    client.pay(invoice.clone()).result().assert_has(json!({"replayed": true}));
    assert_eq!((project.cluster().wallet(), project.cluster().usdc(vendor)), (old, 8_000_000));

    // A server that is killed leaves no lock behind.
    drop(client);
    project.bursar().run(&["freeze"]).exits(0);
    let new = address_in(&printed(&project.bursar(), RESET, 0));
    assert_ne!(new, old);
    assert_eq!((project.cluster().wallet(), project.cluster().usdc(vendor)), (new, 0));
    project.call("x402_pay", invoice).result();
    assert_eq!(project.cluster().usdc(vendor), 8_000_000);
}

#[test]
fn a_reset_is_refused_for_a_named_ledger_and_never_deletes_it() {
    let (project, vendor) = (Project::new(), stranger());
    let named = project.bursar().flag("--ledger", project.path("books.db"));
    named.call("x402_pay", payment("1 USDC", vendor, "k")).result();

    named.run(RESET).exits(1).says(&["was not reset", "without `ledger`"]);
    assert_eq!(project.cluster().usdc(vendor), 1_000_000);

    project.bursar().run(RESET).exits(0);
    assert!(project.path("books.db").exists());
    project.call("x402_pay", payment("2 USDC", vendor, "k")).result();
    assert_eq!(project.cluster().usdc(vendor), 2_000_000);
}

#[test]
fn a_reset_leaves_another_networks_key_and_ledger() {
    let (project, sandbox, vendor) = (Project::new(), Sandbox::in_memory().unwrap(), stranger());
    project.configure("policy.yaml", "limits: [{max: 5 SOL}]");
    let node = node::serving(&sandbox, "localnet");
    let local = project.bursar().flag("--network", "localnet").flag("--rpc-url", node.url());
    let local = local.flag("--wallet", project.path("key.json"));
    local.run(&["wallet", "new"]).exits(0);
    local.run(&["wallet", "airdrop", "3"]).exits(0);
    local.call("x402_pay", payment("1 SOL", vendor, "k")).result();

    local.run(RESET).exits(0);
    local.call("x402_pay", payment("1 SOL", vendor, "k")).result();
    assert_eq!(sandbox.balance(&vendor).unwrap(), ONE_SOL);
}
