//! Sellers that answer a sign-in in ways that the official one does not.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use sandbox::Terms;
use tests::Upstream;

use super::*;

/// Asks buyers to sign in, and gives `answer` the proof. It never submits a payment.
fn gate(market: &Market, answer: impl Fn(&str) -> Reply + Send + Sync + 'static) -> Upstream {
    gate_that_takes(market, |_| {}, answer)
}

/// Gives `take` each payment, and asks again.
fn gate_that_takes(
    market: &Market,
    take: impl Fn(&str) + Send + Sync + 'static,
    answer: impl Fn(&str) -> Reply + Send + Sync + 'static,
) -> Upstream {
    let offer = market.honest_shop().offer(Shop::PRICE);
    Upstream::new(move |request| {
        if let Some(proof) = request.header("sign-in-with-x") {
            return answer(proof);
        }
        request.header("payment-signature").into_iter().for_each(&take);
        let host = request.header("host").unwrap();
        let info = json!({
            "domain": host, "uri": format!("http://{host}/"), "version": "1", "nonce": "abcdefgh",
            "issuedAt": jiff::Timestamp::now().to_string(),
        });
        let chains = json!([{"chainId": offer["network"], "type": "ed25519"}]);
        let extensions = json!({"sign-in-with-x": {"info": info, "supportedChains": chains}});
        let challenge = json!({"x402Version": 2, "accepts": [offer], "extensions": extensions});
        Reply::of(
            &format!(
                "402 Pay\npayment-required: {}",
                BASE64_STANDARD.encode(challenge.to_string())
            ),
            "",
        )
    })
}

fn order(gate: &Upstream) -> Value {
    json!({"url": gate.url(), "idempotency_key": "k"})
}

#[test]
fn a_redirect_is_not_taken_for_the_content() {
    let mut market = Market::new();
    let gate = gate(&market, |_| Reply::of("302 Found\nlocation: /login", ""));

    for _ in 0..2 {
        market.fetch(order(&gate)).error("PAYMENT_OUTCOME_UNKNOWN");
    }
    assert!(gate.requests().iter().all(|it| it.target() == "/"));
}

#[test]
fn a_failure_is_no_reason_to_pay_and_a_post_may_have_run() {
    let mut market = Market::new();
    let gate = gate(&market, |_| Reply::of("500 Oops", ""));

    for (method, effect) in [("GET", "none"), ("POST", "unknown")] {
        let error =
            market.fetch(order(&gate).with(json!({"method": method}))).error("UPSTREAM_ERROR");
        error.assert_has(json!({"effect": effect, "retryable": method == "GET"}));
    }
    market.assert_untouched();
}

#[test]
fn a_paid_purchase_is_retryable_until_a_sign_in_has_been_turned_away() {
    let mut market = Market::new();
    let seller = Seller::new(market.sandbox()).unwrap();
    let settle = move |header: &str| {
        let payment = seller.accept(&Terms::new(Shop::PRICE), header);
        payment.and_then(|it| seller.settle(&it)).ok();
    };
    let status = Arc::new(Mutex::new("402 Pay"));
    let now = Arc::clone(&status);
    let gate = gate_that_takes(&market, settle, move |_| Reply::of(&now.lock().unwrap(), "goods"));

    assert_eq!(market.fetch(order(&gate)).failure()["retryable"], true);
    market.assert_budget("0.01 USDC", "0 USDC");
    for (answer, retryable) in [("503 Busy", true), ("402 Pay", false)] {
        *status.lock().unwrap() = answer;
        let error = market.fetch(order(&gate)).error("PAYMENT_NOT_DELIVERED");
        error.assert_has(json!({"retryable": retryable, "details": {"status_code": 402}}));
    }
    *status.lock().unwrap() = "200 OK";

    let result = market.fetch(order(&gate)).result();
    result.assert_has(json!({"body": "goods", "payment": {"delivered": true}}));
    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn an_approved_purchase_is_not_paid_once_the_wallet_is_let_in_and_its_proof_stays_secret() {
    let mut market = Market::under(&format!("{POLICY}approvals: [{{above: 0.001 USDC}}]"));
    let status = Arc::new(Mutex::new("402 Pay"));
    let now = Arc::clone(&status);
    let gate = gate(&market, move |proof| Reply::of(&now.lock().unwrap(), proof));
    let waiting = market.fetch(order(&gate)).result();
    market.run(&["approve", waiting["payment"]["approval_token"].text()]);
    *status.lock().unwrap() = "200 OK";

    let result = market.fetch(order(&gate)).result();

    result.assert_has(json!({"signed_in": true, "body": "[redacted]", "payment": {"paid": false}}));
    assert!(gate.requests().iter().all(|it| it.header("payment-signature").is_none()));
}
