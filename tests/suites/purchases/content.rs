//! What was paid for can be read, whatever its size and kind.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tests::{Json, Reply, Shop};

use super::{Market, assert_bought};

fn buy(market: &mut Market, media_type: &'static str, body: &[u8]) -> Value {
    let body = body.to_vec();
    let shop = market.shop(move |sale| sale.settle_and(sale.goods(media_type, &body)));
    market.fetch(shop.order(&shop.url())).result()
}

/// Follows `next` to the end.
fn read_on(market: &mut Market, mut next: Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    while !next.is_null() {
        let mut page = market.agent.call(next["tool"].text(), next["arguments"].clone()).result();
        match page["encoding"].text() {
            "text" => bytes.extend(page["content"].text().bytes()),
            _ => bytes.extend(BASE64_STANDARD.decode(page["content"].text()).unwrap()),
        }
        next = page["next"].take();
    }
    bytes
}

fn reading(bought: &Value, range: Value) -> Value {
    range.with(json!({"session_id": bought["payment"]["session_id"]}))
}

#[test]
fn a_large_text_comes_in_pages_that_split_no_character() {
    let mut market = Market::new();
    let text: String = (0..40_000).flat_map(|n| [n.to_string(), "é€𝄞".to_owned()]).collect();

    let bought = buy(&mut market, "text/plain", text.as_bytes());

    bought.assert_has(json!({"truncated": true, "total_bytes": text.len()}));
    let rest = read_on(&mut market, bought["next"].clone());
    assert!([bought["body"].text().as_bytes(), &rest].concat() == text.as_bytes());
    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn binary_content_comes_back_byte_for_byte() {
    let mut market = Market::new();
    for length in [3, 600_000] {
        let bytes: Vec<u8> = (0..=250).rev().cycle().take(length).collect();

        let bought = buy(&mut market, "image/png", &bytes);

        bought.assert_has(json!({"body": null, "truncated": true, "total_bytes": length}));
        assert!(read_on(&mut market, bought["next"].clone()) == bytes);
    }
}

#[test]
fn a_body_beyond_what_a_free_response_may_have_is_kept_to_its_end() {
    let mut market = Market::new();
    let text = "forecast ".repeat(1_300_000) + "the end";

    let bought = buy(&mut market, "text/plain", text.as_bytes());

    let end = reading(&bought, json!({"offset": text.len() - 7}));
    let page = market.agent.call("x402_read_content", end).result();
    page.assert_has(json!({"content": "the end", "complete": true, "next_offset": null}));
}

#[test]
fn any_range_is_read_or_refused_and_only_by_the_buyer() {
    let mut market = Market::new();
    let bought = buy(&mut market, "text/plain", "a𝄞z".as_bytes());
    let mut read = |range| market.agent.call("x402_read_content", reading(&bought, range));

    let inside = read(json!({"offset": 3, "limit": 1})).result();
    inside.assert_has(json!({"content": "𝄞", "offset": 1, "next_offset": 5}));
    read(json!({"offset": 6})).result().assert_has(json!({"content": "", "next_offset": null}));
    for offset in [json!(7), json!(-1), json!(u64::MAX)] {
        assert_eq!(read(json!({"offset": offset})).faulty_fields("INVALID_INPUT"), ["offset"]);
    }
    assert_eq!(read(json!({"limit": 0})).faulty_fields("INVALID_INPUT"), ["limit"]);
    let other = market.project.bursar().flag("--agent", "other");
    other.call("x402_read_content", reading(&bought, json!({}))).error("SESSION_NOT_FOUND");
}

#[test]
fn a_key_whose_response_is_past_keeping_still_does_not_pay_again() {
    const THIRTY_ONE_DAYS_MS: i64 = 31 * 24 * 60 * 60 * 1000;
    let mut market = Market::new();
    let shop = market.honest_shop();
    let old = assert_bought(&market.fetch(shop.order("old")));
    market.assert_budget("0.01 USDC", "0 USDC");
    let ledger = rusqlite::Connection::open(market.ledger()).unwrap();
    ledger.execute("UPDATE contents SET stored_at = stored_at - ?1", [THIRTY_ONE_DAYS_MS]).unwrap();
    assert_bought(&market.fetch(shop.order("new")));

    let read = market.agent.call("x402_read_content", reading(&old, json!({})));
    for answer in [read, market.fetch(shop.order("old"))] {
        let error = answer.error("INVALID_SESSION_STATE");
        assert!(error["message"].text().contains("30 days"), "{error:#}");
        assert_eq!(error["effect"], "applied");
    }
    market.assert_paid(2, 2 * Shop::PRICE);
}

#[test]
fn content_is_returned_even_while_the_ledger_is_locked() {
    let (mut market, (keep, _locks)) = (Market::new(), mpsc::channel());
    let ledger = market.ledger();
    let shop = market.shop(move |sale| {
        let lock = rusqlite::Connection::open(&ledger).unwrap();
        lock.execute_batch("BEGIN IMMEDIATE").unwrap();
        keep.send(lock).unwrap();
        sale.settle_and(sale.goods("text/plain", "clear"))
    });

    let bought = market.fetch(shop.order("k").with(json!({"timeout": 15}))).result();

    bought.assert_has(json!({"body": "clear", "payment": {"delivered": false}}));
    assert!(bought["hint"].text().contains("keep it"), "{bought:#}");
    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn a_repeat_gets_the_content_even_if_the_ledger_can_no_longer_be_written() {
    let (mut market, is_first, (keep, kept)) =
        (Market::new(), AtomicBool::new(true), mpsc::channel());
    let shop = market.shop(move |sale| match is_first.swap(false, SeqCst) {
        true => keep.send(sale.payment.clone()).map(|()| Reply::HangUp).unwrap(),
        false => sale.goods("text/plain", "clear"),
    });
    market.fetch(shop.order("k")).error("PAYMENT_OUTCOME_UNKNOWN");
    let refuse =
        "CREATE TRIGGER full BEFORE UPDATE ON ledger BEGIN SELECT RAISE(FAIL, 'full'); END";
    rusqlite::Connection::open(market.ledger()).unwrap().execute_batch(refuse).unwrap();
    shop.seller().settle(&kept.recv().unwrap()).unwrap();

    market.fetch(shop.order("k")).result().assert_has(json!({"body": "clear"}));

    market.assert_paid(1, Shop::PRICE);
}
