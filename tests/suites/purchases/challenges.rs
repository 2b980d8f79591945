//! A challenge that cannot be paid is named for what it is, with nothing signed or held.

use serde_json::{Value, json};
use tests::{Json, Reply, Shop, Upstream, stranger};

use super::Market;

#[test]
fn an_offer_that_cannot_be_paid_is_listed_with_its_reason() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    let cases = [
        (json!({"network": "eip155:8453"}), "other_network"),
        (json!({"network": "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp"}), "other_network"),
        (json!({"scheme": "upto"}), "unsupported_scheme"),
        (json!({"asset": stranger().to_string()}), "offer_declined"),
        (json!({"extra": {}}), "missing_fee_payer"),
        (json!({"extra": null}), "missing_fee_payer"),
        (json!({"amount": "0"}), "malformed_offer"),
        (json!({"amount": "-1"}), "malformed_offer"),
        (json!({"amount": "0.01"}), "malformed_offer"),
        (json!({"amount": "18446744073709551616"}), "malformed_offer"),
        (json!({"payTo": "0x209693Bc6afc0C5328bA36FaF03C514EF312287C"}), "malformed_offer"),
    ];
    for (change, reason) in cases {
        let offer = shop.offer(Shop::PRICE).with(change);
        shop.list(vec![offer.clone()]);

        let error = market.fetch(shop.order("k")).error("UNSUPPORTED_PAYMENT");

        error.assert_has(json!({"effect": "none", "details": {"reason": reason}}));
        let offered = &error["details"]["offered"][0];
        offered.assert_has(json!({"amount": offer["amount"], "recipient": offer["payTo"]}));
        assert!(offered["problem"].is_string(), "{error:#}");
    }
    assert_eq!((shop.payments().len(), market.payments()), (0, json!([])));
    market.assert_untouched();
}

#[test]
fn an_offer_that_the_cluster_shows_to_be_unpayable_is_listed_too() {
    let mut market = Market::new();
    let (shop, wallet) = (market.honest_shop(), market.cluster.wallet().to_string());
    let cases = [
        (json!({"payTo": stranger().to_string()}), "INVALID_RECIPIENT"),
        (json!({"extra": {"feePayer": wallet}}), "UNSUPPORTED_PAYMENT"),
    ];
    for (change, code) in cases {
        shop.list(vec![shop.offer(Shop::PRICE).with(change)]);

        let error = market.fetch(shop.order("k")).error(code);

        assert_eq!(error["effect"], "none");
        assert_eq!(error["details"]["offered"].each("amount"), ["10000"]);
    }
    assert_eq!((shop.payments().len(), market.payments()), (0, json!([])));
    market.assert_untouched();
}

#[test]
fn a_402_that_is_no_readable_challenge_says_why() {
    let mut market = Market::new();
    let offer = market.honest_shop().offer(Shop::PRICE);
    let challenge = json!({"x402Version": 2, "accepts": [offer]});
    let with = |change: Value| Reply::of("402 Pay", challenge.with(change).to_string());
    let cases = [
        (Reply::of("402 Pay", "<h1>Subscribe</h1>"), "no_challenge"),
        (Reply::of("402 Pay\nwww-authenticate: L402 invoice=\"lnbc1\"", ""), "other_protocol"),
        (Reply::of("402 Pay\npayment-required: %%%", ""), "malformed_challenge"),
        (with(json!({"accepts": "all"})), "malformed_challenge"),
        (with(json!({"accepts": []})), "no_offers"),
        (with(json!({"x402Version": 3})), "unknown_version"),
        (with(json!({"accepts": vec![&offer; 65]})), "challenge_too_large"),
        (with(json!({"error": "x".repeat(300_000)})), "challenge_too_large"),
        (with(json!({"error": "x".repeat(12_000_000)})), "challenge_too_large"),
    ];
    for (reply, reason) in cases {
        let site = Upstream::new(move |_| reply.clone());

        let answer = market.fetch(json!({"url": site.url(), "idempotency_key": "k"}));

        let error = answer.error("UNSUPPORTED_PAYMENT");
        error.assert_has(json!({"effect": "none", "details": {"reason": reason}}));
        assert!(error["details"]["offered"].is_array(), "{error:#}");
        assert!(error.to_string().len() < 64 * 1024, "{reason} floods the agent");
        assert_eq!(site.requests().len(), 1);
    }
    assert_eq!(market.payments(), json!([]));
    market.assert_untouched();
}

#[test]
fn bad_arguments_are_refused_before_any_request() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    let cases = [
        (json!({"url": "not a url"}), "url"),
        (json!({"url": shop.url().replace("http", "ftp")}), "url"),
        (json!({"idempotency_key": null}), "idempotency_key"),
        (json!({"method": "GET /"}), "method"),
        (json!({"timeout": 0}), "timeout"),
        (json!({"max_amount": "0.01"}), "max_amount"),
    ];
    for (change, field) in cases {
        let answer = market.fetch(shop.order("k").with(change));
        assert_eq!(answer.faulty_fields("INVALID_INPUT"), [field]);
    }
    assert!(shop.requests().is_empty());
}
