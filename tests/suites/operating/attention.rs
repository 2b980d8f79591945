//! What the console's overview says of payments that do not end.

use super::{Mood, Shop};
use crate::console::browser::Console;

fn token(shop: &Shop) -> String {
    shop.run(&["token", "issue", "--approver", "ops"]).exits(0).stdout.trim().to_owned()
}

#[test]
fn a_payment_in_doubt_is_shown_until_it_is_resolved() {
    let shop = Shop::new();
    let session = shop.lose_payment();
    shop.node.reset();
    shop.run(&["reconcile"]).exits(1);
    let console = Console::start(&shop.project, &[]);
    let ops = console.sign_in(&token(&shop));
    ops.get("/").says(200, &["In doubt", "bursar payments resolve"]);
    ops.get(&format!("/payments/{session}")).says(200, &["In doubt"]);

    shop.run(&["payments", "resolve", &session, "--paid", "--reason", "it was seen"]).exits(0);
    ops.get("/").says(200, &["No payment is stuck"]);
}

#[test]
fn a_payment_that_is_long_under_way_is_stuck_until_it_lands() {
    let shop = Shop::new();
    shop.lose_payment();
    shop.node.set(Mood::LosesTransactions);
    let backdate = "UPDATE sessions
        SET record = json_set(plain(record), '$.created_at', created_at - 4 * 60 * 1000)";
    tests::open_database(shop.ledger()).execute_batch(backdate).unwrap();
    let console = Console::start(&shop.project, &[]);
    let ops = console.sign_in(&token(&shop));
    ops.get("/").says(200, &["Stuck", "bursar reconcile"]);

    shop.node.set(Mood::Honest);
    ops.waits_for("/", "No payment is stuck");
}
