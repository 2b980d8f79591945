//! A freeze stops all new signing, in every process.

use serde_json::json;
use solana_sdk::signature::Keypair;
use tests::{Answer, ClosedPort, Json};

use super::{OPS, Office, TIERS};

#[track_caller]
fn assert_frozen(answer: &Answer) {
    let expected = json!({"effect": "none", "details": {"policy_name": "frozen"}});
    answer.error("POLICY_VIOLATION").assert_has(expected);
}

#[test]
fn a_freeze_stops_every_agent_in_every_process_whatever_the_variable_says() {
    let office = Office::under(TIERS);
    let mut first = office.project.serve();
    let mut second = office.project.bursar().flag("--agent", "second").serve();
    first.pay(office.invoice("1 USDC")).result();
    let open = second.open(office.invoice("2 USDC"));

    let operator = office.project.bursar().env("BURSAR_AGENT", "third");
    operator.run(&["freeze"]).exits(0).says(&["all agents", "sandbox", "bursar unfreeze"]);
    operator.run(&["freeze"]).exits(0).says(&["Already frozen"]);
    assert_frozen(&first.pay(office.invoice("4 USDC")));
    assert_frozen(&second.call("x402_authorize_transaction", open.clone()));
    assert_frozen(&office.project.call("x402_pay", office.invoice("4 USDC")));
    first.pay(office.invoice("1 USDC")).result().assert_has(json!({"replayed": true}));
    office.assert_paid(1, 1);

    operator.run(&["unfreeze"]).exits(0).says(&["Lifted"]);
    first.pay(office.invoice("4 USDC")).result();
    second.call("x402_authorize_transaction", open).result();
    office.assert_paid(3, 7);
}

#[test]
fn one_agent_is_frozen_alone_and_each_freeze_is_lifted_on_its_own() {
    let office = Office::under(TIERS);
    let pay_as = |agent, amount| {
        office.project.bursar().flag("--agent", agent).call("x402_pay", office.invoice(amount))
    };
    office.run(&["--agent", "default", "freeze"]).exits(0).says(&["`default`", "spelling"]);
    assert_frozen(&pay_as("default", "1 USDC"));
    pay_as("other", "2 USDC").result();

    office.run(&["freeze"]).exits(0);
    office.run(&["unfreeze", "--agent", "other"]).says(&["no freeze", "Still frozen: all agents"]);
    assert_frozen(&pay_as("other", "4 USDC"));
    office.run(&["unfreeze"]).says(&["Still frozen", "unfreeze --agent default"]);
    assert_frozen(&pay_as("default", "1 USDC"));

    office.run(&["unfreeze", "--agent", "default"]).exits(0);
    pay_as("default", "1 USDC").result();
    office.assert_paid(2, 3);
}

#[test]
fn a_freeze_needs_no_policy_no_tool_and_no_earlier_payment() {
    let office = Office::under("limits: [");
    office.project.configure("tools/broken.yaml", "tool_id: [");
    office.run(&["freeze"]).exits(0);

    office.project.configure("policy.yaml", TIERS);
    assert_frozen(&office.project.call("x402_pay", office.invoice("1 USDC")));
    office.assert_paid(0, 0);
}

#[test]
fn a_freeze_that_cannot_tell_its_wallet_says_that_it_froze_nothing() {
    let office = Office::under(TIERS);
    office.project.configure("bursar.yaml", "network: [");
    office.run(&["freeze"]).exits(1).says(&["Nothing is frozen", ".ai/bursar.yaml"]);
}

#[test]
fn a_freeze_of_the_sandbox_warns_that_mainnet_is_not_frozen() {
    let office = Office::under(TIERS);
    assert!(!office.run(&["freeze"]).exits(0).stdout.contains("mainnet"));
    let closed = ClosedPort::reserve();
    let mainnet = office.project.bursar().flag("--network", "mainnet");
    let mainnet = mainnet.flag("--rpc-url", closed.url());
    mainnet.run(&["freeze"]).exits(1).says(&["Nothing is frozen", "wallet"]);

    // Freezing asks no node, and starts the wallet's ledger.
    let key = office.project.write("key.json", json!(Keypair::new().to_bytes()[..]).to_string());
    mainnet.flag("--wallet", key).run(&["freeze"]).exits(0).says(&["on mainnet-beta"]);
    office.run(&["freeze"]).exits(0).says(&["does not freeze mainnet-beta"]);
}

#[test]
fn an_approved_payment_waits_out_a_freeze() {
    let office = Office::under(TIERS);
    let token = office.ask(office.invoice("200 USDC"));
    let _server = office.project.serve();
    office.run(&["freeze"]).exits(0);

    office.approve(&token, OPS).exits(0).says(&["frozen", "bursar unfreeze"]);
    office.run(&["reconcile", "--once"]).exits(1).says(&["froze"]);
    assert_eq!(office.project.cluster().transactions(), 0);

    office.run(&["unfreeze"]).exits(0);
    office.wait_for(&["settled"]);
    office.assert_paid(1, 200);
}
