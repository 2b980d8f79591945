//! `bursar payments resolve`: what it asks of the cluster first, and what it leaves alone.

use serde_json::json;
use tests::{Json, Output};

use super::{Mood, ONE_SOL, PAST_EXPIRY, Shop};

fn resolve(shop: &Shop, session: &str, flags: &[&str]) -> Output {
    shop.run(
        &[&["payments", "resolve", session, "--reason", "an explorer says so"], flags].concat(),
    )
}

/// A lost payment that is known to be in doubt.
fn in_doubt(shop: &Shop) -> String {
    let session = shop.lose_payment();
    shop.node.reset();
    shop.run(&["reconcile"]).exits(1);
    session
}

#[test]
fn it_neither_sends_nor_signs() {
    for blocks in [0, PAST_EXPIRY] {
        let shop = Shop::new();
        let session = shop.lose_payment();
        shop.node.sandbox().skip_blocks(blocks).unwrap();
        resolve(&shop, "no_such_session", &["--not-paid"]).exits(1).says(&["no session"]);
        resolve(&shop, &session, &["--paid"]).exits(1).says(&["submitted"]);
        assert_eq!(shop.paid(), (0, 0));
        shop.run(&["reconcile"]).exits(0);
        assert_eq!(shop.paid(), (ONE_SOL, 1));
    }
}

#[test]
fn a_dead_attempt_can_be_ended_as_not_paid() {
    let shop = Shop::new();
    let session = shop.lose_payment();
    shop.node.sandbox().skip_blocks(PAST_EXPIRY).unwrap();
    let output = resolve(&shop, &session, &["--not-paid"]).exits(0);
    output.says(&["Recorded as not paid"]);
    shop.run(&["reconcile"]).exits(0);
    assert_eq!(shop.paid(), (0, 0));
    shop.run(&["audit", "verify"]).exits(0);
}

#[test]
fn a_manual_resolution_without_the_cluster_needs_a_flag_and_an_earlier_doubt() {
    let shop = Shop::new();
    let session = in_doubt(&shop);
    shop.node.set(Mood::Echoes(None));
    resolve(&shop, &session, &["--not-paid"]).exits(1).says(&["could not be asked", "--unchecked"]);
    resolve(&shop, &session, &["--not-paid", "--unchecked"]).exits(0);
    let books = tests::stored_bytes(shop.ledger());
    assert!(String::from_utf8_lossy(&books).contains(r#""unchecked":true"#));

    let shop = Shop::new();
    let session = shop.lose_payment();
    shop.node.set(Mood::Echoes(None));
    resolve(&shop, &session, &["--not-paid", "--unchecked"]).exits(1).says(&["may still land"]);
}

#[test]
fn the_agent_is_told_whose_word_it_is() {
    for resolution in ["--paid", "--not-paid"] {
        let shop = Shop::new();
        resolve(&shop, &in_doubt(&shop), &[resolution]).exits(0);
        let repeat = shop.bursar().call("x402_pay", shop.invoice());
        let words = match resolution {
            "--paid" => repeat.result()["hint"].take(),
            _ => repeat.error("SESSION_EXPIRED")["message"].take(),
        };
        assert!(words.text().contains("operator ruled"), "{words}");
    }
}

#[test]
fn a_node_that_refuses_history_is_shown_and_leaves_a_purchase_to_the_operator() {
    let shop = Shop::new();
    shop.project.configure("policy.yaml", "{hosts: {allow: [127.0.0.1]}, limits: [{max: 9 USDC}]}");
    let seller = tests::Shop::new(&shop.node.sandbox(), |_| tests::Reply::of("503 Down", ""));
    let error =
        shop.bursar().call("x402_fetch", seller.order("k")).error("PAYMENT_OUTCOME_UNKNOWN");
    let session = error["details"]["session_id"].text().to_owned();
    shop.node.set(Mood::KeepsNoHistory);
    shop.node.sandbox().skip_blocks(1_000).unwrap();
    shop.run(&["reconcile"]).exits(1).says(&["history", &format!("payments resolve {session}")]);
    let report = shop.json(&["doctor"], 1);
    report["checks"][2].assert_has(json!({"check": "rpc", "status": "warning"}));
    assert!(report["checks"][2]["summary"].text().contains("does not serve history"));
    resolve(&shop, &session, &["--not-paid"]).exits(0);
    assert_eq!(shop.paid(), (0, 0));
}
