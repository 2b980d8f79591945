//! `audit verify --cluster` on transactions that died, or landed with an error.

use serde_json::json;
use solana_sdk::signer::Signer;
use tests::Json;

use super::{ONE_SOL, PAST_EXPIRY, Shop};

const VERIFY: &[&str] = &["audit", "verify", "--cluster"];

#[test]
fn an_attempt_is_left_while_it_is_live_and_confirmed_absent_once_it_is_replaced() {
    let shop = Shop::new();
    shop.lose_payment();
    shop.json(VERIFY, 0)["cluster"].assert_has(json!({"under_way": 1, "confirmed_dead": 0}));

    shop.node.sandbox().skip_blocks(PAST_EXPIRY).unwrap();
    shop.run(&["reconcile"]).exits(0);

    assert_eq!(shop.paid(), (ONE_SOL, 1));
    let found = json!({"confirmed": 1, "confirmed_dead": 1, "under_way": 0});
    shop.json(VERIFY, 0)["cluster"].assert_has(found);
}

#[test]
fn a_transaction_that_failed_matches_with_its_fee() {
    let shop = Shop::new();
    shop.lose_payment();
    let sandbox = shop.node.sandbox();
    let wallet = sandbox.keypair().pubkey();
    let mut account = sandbox.account(&wallet).unwrap().unwrap();
    account.lamports = ONE_SOL / 2;
    sandbox.set_account(&wallet, &account).unwrap();
    shop.run(&["reconcile", "--once"]);
    sandbox.skip_blocks(PAST_EXPIRY).unwrap();
    shop.run(&["reconcile"]);

    assert_eq!(shop.paid(), (0, 1));
    assert!(sandbox.balance(&wallet).unwrap() < account.lamports);
    shop.json(&["payments", "list"], 0)["payments"][0].assert_has(json!({"status": "failed"}));
    shop.json(VERIFY, 0)["cluster"].assert_has(json!({"confirmed": 1, "confirmed_dead": 0}));
}
