//! What counts as the thing that was bought, and who else could get it.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tests::{Json, Reply, Shop, Upstream};

use super::{FORECAST, Market, POLICY};

fn challenge(offers: Value, extensions: Value) -> Reply {
    let challenge = json!({"x402Version": 2, "accepts": offers, "extensions": extensions});
    let challenge = BASE64_STANDARD.encode(challenge.to_string());
    Reply::of(&format!("402 Payment Required\npayment-required: {challenge}"), "{}")
}

fn payment_in(api: &Upstream) -> Value {
    let header =
        api.requests().iter().find_map(|it| Some(it.header("payment-signature")?.to_owned()));
    serde_json::from_slice(&BASE64_STANDARD.decode(header.unwrap()).unwrap()).unwrap()
}

fn order(api: &Upstream) -> Value {
    json!({"url": api.url(), "idempotency_key": "key"})
}

#[test]
fn a_key_with_other_headers_is_a_conflict() {
    let mut market = Market::under(POLICY);
    let shop = market.shop(|sale| sale.settle_and(sale.goods("application/json", FORECAST)));
    let order = |headers| shop.order("key").with(json!({"headers": headers}));
    market
        .agent
        .call("x402_fetch", order(json!({"Accept": "text/csv", "X-Request-Id": "1"})))
        .result();

    for headers in [
        json!({"Accept": "text/xml"}),
        json!({"Accept": "text/csv", "X-Page-Token": "2"}),
        json!({"Accept": "text/csv", "Range": "bytes=5-"}),
        json!({}),
    ] {
        let error = market.agent.call("x402_fetch", order(headers)).error("IDEMPOTENCY_CONFLICT");
        error.assert_has(json!({"details": {"fields": ["headers"]}}));
    }
    let same =
        order(json!({"accept": "text/csv", "X-Request-Id": "2", "Authorization": "Bearer new"}));
    assert_eq!(market.agent.call("x402_fetch", same).result()["payment"]["replayed"], true);
    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn an_unpaid_page_is_shown_and_is_no_delivery() {
    let mut market = Market::under(POLICY);
    let seller = sandbox::Seller::new(market.sandbox()).unwrap();
    let terms = sandbox::Terms::new(Shop::PRICE);
    let (page, receipt) =
        (Arc::new(Mutex::new(None::<String>)), Arc::new(Mutex::new(String::new())));
    let (shown, issued) = (page.clone(), receipt.clone());
    let api = Upstream::new(move |request| {
        match (&*shown.lock().unwrap(), request.header("payment-signature")) {
            (Some(head), _) => Reply::of(head, "Back soon"),
            (None, None) => challenge(json!([seller.offer(&terms)]), json!({})),
            (None, Some(header)) => {
                let payment = seller.accept(&terms, header).unwrap();
                seller.settle(&payment).unwrap();
                *issued.lock().unwrap() = seller.receipt(&payment).to_str().unwrap().to_owned();
                Reply::of("502 Bad Gateway", "")
            }
        }
    });
    market.agent.call("x402_fetch", order(&api)).error("PAYMENT_NOT_DELIVERED");

    *page.lock().unwrap() = Some("200 OK".into());
    let result = market.agent.call("x402_fetch", order(&api)).result();
    result.assert_has(json!({"body": "Back soon", "payment": {"paid": true, "delivered": false}}));
    assert!(
        market
            .run(&["payments", "list", "--undelivered"])
            .contains(result["payment"]["session_id"].text())
    );

    *page.lock().unwrap() = Some(format!("200 OK\npayment-response: {}", receipt.lock().unwrap()));
    assert_eq!(market.agent.call("x402_fetch", order(&api)).result()["payment"]["delivered"], true);
    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn the_identifier_is_not_in_the_public_transaction() {
    let mut market = Market::under(POLICY);
    let offer = market.shop(|sale| sale.refuse("closed")).offer(Shop::PRICE);
    let api = Upstream::new(move |request| match request.header("payment-signature") {
        None => {
            challenge(json!([offer]), json!({"payment-identifier": {"info": {"required": true}}}))
        }
        Some(_) => Reply::of("200 OK", ""),
    });
    market.agent.call("x402_fetch", order(&api)).result();

    let payment = payment_in(&api);
    let id = payment["extensions"]["payment-identifier"]["info"]["id"].text();
    let transaction = BASE64_STANDARD.decode(payment["payload"]["transaction"].text()).unwrap();
    assert_eq!(id.len(), 32);
    assert!(!transaction.windows(8).any(|bytes| bytes == &id.as_bytes()[..8]));
}

#[cfg(unix)]
#[test]
fn nothing_is_signed_once_bursar_is_told_to_stop() {
    use crate::controls::{eventually, signal};

    let mut market = Market::under(POLICY);
    let offer = market.shop(|sale| sale.refuse("closed")).offer(Shop::PRICE);
    let steps = Arc::new([false; 2].map(AtomicBool::new));
    let seen = steps.clone();
    let api = Upstream::new(move |_| {
        seen[0].store(true, Ordering::SeqCst);
        eventually("the signal is sent", || seen[1].load(Ordering::SeqCst));
        challenge(json!([offer]), json!({}))
    });
    let mut command = market.project.bursar().command(&["serve"]);
    let mut server =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    crate::controls::call_on(&mut input, "x402_fetch", order(&api));
    eventually("the seller is asked", || steps[0].load(Ordering::SeqCst));
    signal(&server, nix::sys::signal::Signal::SIGINT);
    steps[1].store(true, Ordering::SeqCst);

    let said = String::from_utf8(server.wait_with_output().unwrap().stdout).unwrap();
    assert!(said.contains("Bursar is stopping") && said.contains(r#""effect":"none""#), "{said}");
    assert_eq!(api.requests().len(), 1);
    assert_eq!(
        market.agent.call("x402_list_payments", json!({})).result()["payments"][0]["status"],
        "ready"
    );
}
