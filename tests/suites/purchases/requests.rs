//! What a seller is sent.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

#[test]
fn json_text_is_labelled_as_json() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    let more =
        json!({"method": "POST", "body": r#"{"city": "Oslo"}"#, "headers": r#"{"x-a": "b"}"#});

    assert_bought(&market.fetch(shop.order("k").with(more)));

    let paid = shop.requests().pop().unwrap();
    let headers = ["content-type", "x-a"].map(|name| paid.header(name).unwrap());
    assert_eq!((headers, &*paid.body), (["application/json", "b"], r#"{"city": "Oslo"}"#));
}

#[test]
fn json_is_one_request_however_it_is_written_and_a_pause_is_passed_on() {
    let mut market = Market::new();
    let shop = market.shop(|_| Reply::of("503 Busy\nretry-after: 40", ""));
    let post = |key, body: Value| shop.order(key).with(json!({"method": "POST", "body": body}));

    let busy =
        market.fetch(post("k", json!(r#"{"a": 1, "b": 2}"#))).error("PAYMENT_OUTCOME_UNKNOWN");

    assert_eq!(busy["details"]["retry_after"], 40);
    for body in [json!(r#"{"b":2,"a":1}"#), json!({"a": 1, "b": 2})] {
        market.fetch(post("k", body.clone())).error("PAYMENT_OUTCOME_UNKNOWN");
        market.fetch(post("new", body)).error("DUPLICATE_PAYMENT");
    }
}

#[test]
fn what_is_sold_on_post_is_not_paid_on_get() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    shop.extend(json!({"bazaar": {"info": {"input": {"type": "http", "method": "POST"}}}}));

    let refusal = market.fetch(shop.order("k").with(json!({"method": ""})));

    assert_eq!(refusal.faulty_fields("INVALID_INPUT"), ["method"]);
    assert!(refusal.failure()["message"].text().contains("POST") && shop.payments().is_empty());
    assert_bought(&market.fetch(shop.order("k").with(json!({"method": "POST"}))));
    assert_eq!(shop.requests().pop().unwrap().header("content-length"), Some("0"));
}

#[test]
fn of_large_extensions_only_what_is_needed_is_echoed() {
    let mut market = Market::new();
    let (shop, long) = (market.honest_shop(), "x".repeat(7000));
    shop.extend(json!({
        "bazaar": {"info": {"about": long}},
        "payment-identifier": {"info": {"required": true}, "schema": {"title": long}},
        "small": {"info": {"a": 1}},
    }));

    assert_bought(&market.fetch(shop.order("k")));

    let header = &shop.payments()[0];
    let echo: Value = serde_json::from_slice(&BASE64_STANDARD.decode(header).unwrap()).unwrap();
    assert!(
        header.len() < 4000 && echo["extensions"]["payment-identifier"]["info"]["id"].is_string()
    );
    assert_eq!(echo["extensions"]["small"], json!({"info": {"a": 1}}));
}

#[test]
fn a_purchase_goes_through_the_proxy_and_only_to_allowed_hosts() {
    let market = Market::under(&POLICY.replace("127.0.0.1", "far.test, '*.invalid'"));
    // A proxy for `http` gets the whole request, so the shop can stand for both.
    let shop = market.honest_shop();
    let bursar =
        market.project.bursar().env("HTTP_PROXY", shop.url()).env("HTTPS_PROXY", shop.url());
    let fetch = |url: &str| bursar.call("x402_fetch", json!({"url": url, "idempotency_key": url}));

    assert_refused(&fetch("http://other.test/"), "host_not_allowed");
    // Under a pattern its address must be judged here. No name server is asked about so long a label.
    let unresolved = fetch(&format!("http://{}.invalid/", "a".repeat(64))).error("NETWORK_ERROR");
    assert_eq!((unresolved["details"]["error_type"].text(), shop.requests().len()), ("dns", 0));

    assert_bought(&fetch("http://far.test/goods"));
    fetch("https://far.test/goods").error("NETWORK_ERROR");
    assert!(shop.requests().pop().unwrap().head.starts_with("CONNECT far.test:443"));
    market.assert_paid(1, Shop::PRICE);
}
