//! A call that runs out of time, or whose caller leaves, does not lose what it pays for.

use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use serde_json::json;
use tests::{Json, Reply, Shop, Upstream};

use super::{FORECAST, Market, assert_bought};

#[test]
fn nothing_is_signed_when_the_seller_would_have_no_time_to_answer() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    let head = format!("307 Elsewhere\nlocation: {}", shop.url());
    let slow = Upstream::new(move |request| {
        if request.earlier == 0 {
            thread::sleep(Duration::from_millis(6200));
        }
        Reply::of(&head, "")
    });
    let order = json!({"url": slow.url(), "idempotency_key": "k"});

    let error = market.fetch(order.with(json!({"timeout": 10}))).error("TIMEOUT");

    error.assert_has(json!({"effect": "none", "retryable": true}));
    assert_eq!(shop.payments(), [""; 0]);
    assert_bought(&market.fetch(order));
    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn a_seller_has_as_long_to_answer_a_payment_as_its_offer_says() {
    let mut market = Market::new();
    let shop = market.shop(|sale| {
        let reply = sale.settle_and(sale.goods("application/json", FORECAST));
        thread::sleep(Duration::from_secs(31));
        reply
    });
    assert_eq!(shop.offer(Shop::PRICE)["maxTimeoutSeconds"], 60);

    assert_bought(&market.fetch(shop.order("k")));

    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn content_is_kept_for_a_client_that_cancels_and_quits_while_the_seller_works() {
    let mut market = Market::new();
    let ((arrive, arrived), (release, released)) = (mpsc::channel(), mpsc::channel());
    let released = Mutex::new(released);
    let shop = market.shop(move |sale| {
        arrive.send(()).unwrap();
        released.lock().unwrap().recv().unwrap();
        thread::sleep(Duration::from_secs(1));
        sale.settle_and(sale.goods("application/json", FORECAST))
    });
    let mut leaving = market.project.serve();
    let id = leaving.start("x402_fetch", shop.order("k"));
    arrived.recv_timeout(Duration::from_secs(120)).unwrap();

    let params = json!({"requestId": id});
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
    leaving.write_line(&cancel.to_string());
    release.send(()).unwrap();
    leaving.close();

    assert_bought(&market.fetch(shop.order("k")));
    assert_eq!(shop.payments().len(), 1);
    market.assert_paid(1, Shop::PRICE);
}
