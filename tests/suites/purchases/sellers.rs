//! Sellers that have a signed payment, and do not keep their side.

use std::collections::HashSet;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tests::{Json, Reply, Sale, Shop, Upstream};

use super::{FORECAST, Market, assert_bought};

const HALF_A_RESPONSE: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\nthe first part";
/// More than a blockhash lasts, and than finality takes after that.
const BLOCKS_TO_EXPIRY: u64 = 1000;

/// Makes three tries at a seller that settles and then misbehaves, and returns the second error.
#[track_caller]
fn three_tries(market: &mut Market, misbehave: fn(&Sale<'_>) -> Reply) -> Value {
    let shop = market.shop(move |sale| {
        sale.settle();
        misbehave(sale)
    });
    assert_ne!(market.fetch(shop.order("k")).failure()["effect"], "none");
    market.assert_budget("0.01 USDC", "0 USDC");
    let error = market.fetch(shop.order("k")).error("PAYMENT_NOT_DELIVERED");
    market.fetch(shop.order("new")).error("DUPLICATE_PAYMENT");

    let session = market.payments()[0].clone();
    session.assert_has(json!({"paid": true, "delivered": false}));
    let proof = json!({"tx_signature": session["tx_signature"].text()});
    error.assert_has(json!({"effect": "applied", "details": proof}));
    assert!(
        market.run(&["payments", "list", "--undelivered"]).contains(session["session_id"].text())
    );
    assert_eq!(HashSet::<_>::from_iter(shop.payments()).len(), 1);
    market.assert_paid(1, Shop::PRICE);
    error
}

#[test]
fn one_that_drops_the_connection_is_paid_once() {
    let error = three_tries(&mut Market::new(), |_| Reply::HangUp);
    error.assert_has(json!({"details": {"status_code": null}, "cause": {"code": "NETWORK_ERROR"}}));
}

#[test]
fn one_that_asks_again_is_paid_once() {
    let error = three_tries(&mut Market::new(), |sale| sale.refuse("settle_failed"));
    error["details"].assert_has(json!({"status_code": 402, "seller_says": "settle_failed"}));
    assert_eq!(error["retryable"], false);
}

#[test]
fn one_that_answers_500_is_paid_once() {
    let error = three_tries(&mut Market::new(), |_| Reply::of("500 Oops", "disk full"));
    error["details"].assert_has(json!({"status_code": 500, "body": "disk full"}));
}

#[test]
fn one_that_redirects_to_nowhere_has_not_delivered() {
    let error = three_tries(&mut Market::new(), |_| Reply::of("302 Found", ""));
    error["details"].assert_has(json!({"status_code": 302}));
}

#[test]
fn what_arrived_of_a_body_that_is_cut_can_be_read() {
    let mut market = Market::new();
    let error = three_tries(&mut market, |_| Reply::Raw(HALF_A_RESPONSE.to_vec()));
    assert!(error["retryable"] == true && error["hint"].text().contains("x402_read_content"));

    let session = json!({"session_id": error["details"]["session_id"]});
    let page = market.agent.call("x402_read_content", session).result();

    page.assert_has(json!({"content": "the first part", "complete": false}));
}

#[test]
fn a_repeat_gets_the_content_from_one_that_honours_the_same_payment() {
    let mut market = Market::new();
    let shop = market.shop(|sale| match sale.settle() {
        true => Reply::HangUp,
        false => sale.goods("application/json", FORECAST),
    });
    market.fetch(shop.order("k")).failure();

    assert_bought(&market.fetch(shop.order("k")));

    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn allow_duplicate_pays_again_for_what_was_not_delivered() {
    let mut market = Market::new();
    let shop = market.shop(|sale| sale.settle_and(Reply::HangUp));
    market.fetch(shop.order("a")).failure();
    market.fetch(shop.order("b").with(json!({"allow_duplicate": true}))).failure();
    market.assert_paid(2, 2 * Shop::PRICE);
}

#[test]
fn one_that_submits_late_is_counted_even_if_the_buyer_was_killed() {
    let (mut market, (keep, kept)) = (Market::new(), mpsc::channel());
    let shop = market.shop(move |sale| {
        keep.send(sale.payment.clone()).unwrap();
        Reply::Never
    });
    market.agent.start("x402_fetch", shop.order("k"));
    let payment = kept.recv_timeout(Duration::from_secs(120)).unwrap();
    market.agent = market.project.serve();
    market.fetch(shop.order("new")).error("DUPLICATE_PAYMENT");
    market.agent.budget("budget").assert_has(json!({"spent": "0 USDC", "held": "0.01 USDC"}));

    let id = shop.seller().settle(&payment).unwrap().to_string();
    market.sandbox().skip_blocks(BLOCKS_TO_EXPIRY).unwrap();

    market.payments()[0].assert_has(json!({"paid": true, "delivered": false, "tx_signature": id}));
    market.assert_budget("0.01 USDC", "0 USDC");
    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn one_that_never_submits_has_its_hold_released_after_expiry() {
    let mut market = Market::new();
    let shop = market.shop(|_| Reply::of("503 Busy", ""));
    let error = market.fetch(shop.order("k")).error("PAYMENT_OUTCOME_UNKNOWN");
    assert_eq!(error["effect"], "unknown");
    market.agent.budget("budget").assert_has(json!({"held": "0.01 USDC"}));

    market.sandbox().skip_blocks(BLOCKS_TO_EXPIRY).unwrap();

    market.assert_untouched();
    assert_eq!(market.fetch(shop.order("k")).failure()["effect"], "none");
    assert_eq!(shop.payments().len(), 1);
}

#[test]
fn a_forged_receipt_changes_nothing_and_its_content_is_never_bought_again() {
    let mut market = Market::new();
    let shop = market.shop(|sale| sale.goods("application/json", FORECAST));
    let payment = assert_bought(&market.fetch(shop.order("k")))["payment"].clone();
    payment.assert_has(json!({"status": "submitted", "paid": false}));

    market.sandbox().skip_blocks(BLOCKS_TO_EXPIRY).unwrap();

    market.assert_untouched();
    let session = json!({"session_id": payment["session_id"]});
    drop(market.agent.call("x402_verify_settlement", session));
    for _ in 0..2 {
        let again = assert_bought(&market.fetch(shop.order("k")));
        again["payment"].assert_has(json!({"status": "expired", "paid": false}));
    }
    assert_eq!(shop.payments().len(), 1);
}

#[test]
fn a_call_ends_at_its_timeout_wherever_the_seller_hangs() {
    let mut market = Market::new();
    let mute = Upstream::new(|_| Reply::Never);
    let before_head = market.shop(|_| Reply::Never);
    let in_body = market.shop(|_| Reply::Stall(HALF_A_RESPONSE.to_vec()));
    let cases = [
        (mute.url(), "TIMEOUT", "none"),
        (before_head.url(), "PAYMENT_OUTCOME_UNKNOWN", "unknown"),
        (in_body.url(), "PAYMENT_OUTCOME_UNKNOWN", "unknown"),
    ];
    let started = Instant::now();

    let calls = cases.map(|(url, code, effect)| {
        let order = json!({"url": url, "idempotency_key": url, "timeout": 10});
        (market.agent.start("x402_fetch", order), code, effect)
    });

    for (id, code, effect) in calls {
        assert_eq!(market.agent.finish(id).error(code)["effect"], effect);
    }
    assert!(started.elapsed() < Duration::from_secs(25), "the default of 30 s was used");
}
