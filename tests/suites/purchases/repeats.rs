//! Keys, repeats and races.

use std::collections::HashSet;

use sandbox::Terms;
use serde_json::{Value, json};
use tests::{Answer, Json, Reply, Shop, payment, stranger};

use super::{Market, assert_bought};

/// Deals the orders out to two new servers, and sends them all before reading any answer.
fn race(market: &Market, orders: impl Iterator<Item = Value>) -> Vec<Answer> {
    let mut servers = [market.project.serve(), market.project.serve()];
    let patient = orders.map(|order| order.with(json!({"timeout": 110})));
    let calls: Vec<_> = patient
        .enumerate()
        .map(|(n, order)| (n % 2, servers[n % 2].start("x402_fetch", order)))
        .collect();
    calls.into_iter().map(|(server, id)| servers[server].finish(id)).collect()
}

#[test]
fn a_repeat_needs_neither_the_seller_nor_the_policy_nor_the_same_process() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    let first = assert_bought(&market.fetch(shop.order("k")));
    market.project.configure("policy.yaml", "limits: [");

    let again = assert_bought(&market.project.call("x402_fetch", shop.order("k")));

    let id = &first["payment"]["session_id"];
    again["payment"].assert_has(json!({"replayed": true, "session_id": id}));
    assert_eq!((&again["headers"], shop.requests().len()), (&first["headers"], 2));
    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn a_key_is_for_one_request_and_a_new_key_buys_again() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    let order = shop.order("k").with(json!({"method": "POST", "body": "a"}));
    assert_bought(&market.fetch(order.clone()));
    market.agent.pay(payment("1 USDC", stranger(), "invoice")).result();

    for change in [
        json!({"url": format!("{}/goods?page=2", shop.url())}),
        json!({"method": "PUT"}),
        json!({"body": "b"}),
        json!({"idempotency_key": "invoice"}),
    ] {
        market.fetch(order.with(change)).error("IDEMPOTENCY_CONFLICT");
    }
    let as_transfer = payment("0.01 USDC", shop.seller().address(), "k");
    market.agent.pay(as_transfer).error("IDEMPOTENCY_CONFLICT");
    assert_eq!(shop.requests().len(), 2);

    assert_bought(&market.fetch(order.with(json!({"idempotency_key": "new"}))));
    market.assert_paid(3, 2 * Shop::PRICE);
}

#[test]
fn thirty_calls_with_one_key_from_two_processes_pay_once_and_all_get_the_content() {
    let market = Market::new();
    let shop = market.honest_shop();

    let answers = race(&market, (0..30).map(|_| shop.order("k")));

    let payments: Vec<_> = answers.iter().map(|it| assert_bought(it)["payment"].clone()).collect();
    assert!(payments.iter().all(|it| it["session_id"] == payments[0]["session_id"]));
    assert_eq!(payments.iter().filter(|it| it["replayed"] == false).count(), 1);
    assert_eq!(HashSet::<_>::from_iter(shop.payments()).len(), 1);
    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn twenty_purchases_with_a_fixed_memo_make_twenty_debits_and_deliveries() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    shop.ask(&[Terms::new(Shop::PRICE).with_memo("order-7")]);
    let order = |n: u32| shop.order(&n.to_string()).with(json!({"allow_duplicate": true}));

    for answer in race(&market, (0..20).map(order)) {
        assert_bought(&answer);
    }

    market.assert_paid(20, 20 * Shop::PRICE);
    market.assert_budget("0.2 USDC", "0 USDC");
}

#[test]
fn purchases_that_race_for_a_budget_spend_exactly_that() {
    let market =
        Market::under("hosts: {allow: [127.0.0.1]}\nlimits: [{max: 0.04 USDC, window: 1h}]");
    let shop = market.honest_shop();
    let order = |n: u32| shop.order(&n.to_string()).with(json!({"allow_duplicate": true}));

    for refusal in race(&market, (0..12).map(order)).iter().filter(|it| !it.is_success()) {
        refusal.error("POLICY_VIOLATION");
    }

    assert_eq!(shop.payments().len(), 4);
    market.assert_paid(4, 4 * Shop::PRICE);
}

#[test]
fn a_body_is_the_same_whatever_the_order_of_its_keys() {
    let mut market = Market::new();
    let shop = market.shop(|sale| sale.settle_and(Reply::HangUp));
    let order = |key, body: Value| shop.order(key).with(json!({"method": "POST", "body": body}));
    market.fetch(order("k", json!({"city": "Oslo", "at": [{"day": 1, "hour": 2}]}))).failure();

    let reordered = json!({"at": [{"hour": 2, "day": 1}], "city": "Oslo"});
    market.fetch(order("new", reordered.clone())).error("DUPLICATE_PAYMENT");
    market.assert_budget("0.01 USDC", "0 USDC");
    market.fetch(order("k", reordered)).error("PAYMENT_NOT_DELIVERED");
    market.assert_paid(1, Shop::PRICE);
}
