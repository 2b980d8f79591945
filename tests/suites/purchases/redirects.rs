//! A payment goes to the origin that asked for it, and a redirect that was paid for is not lost.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tests::{Json, Reply, Shop, Upstream};

use super::{FORECAST, Market, as_localhost, assert_bought};

fn redirect(status: u16, location: &str) -> Reply {
    Reply::of(&format!("{status} Elsewhere\nlocation: {location}"), "")
}

fn saw_a_payment(site: &Upstream) -> bool {
    site.requests().iter().any(|request| request.header("payment-signature").is_some())
}

#[test]
fn one_after_payment_is_followed_without_the_payment() {
    let mut market = Market::new();
    let store = Upstream::new(|_| Reply::of("200 OK", FORECAST));
    for status in [302, 307] {
        let location = store.url();
        let shop = market.shop(move |sale| sale.settle_and(redirect(status, &location)));
        for _ in 0..2 {
            assert_bought(&market.fetch(shop.order(&status.to_string())));
        }
    }
    assert_eq!((store.requests().len(), saw_a_payment(&store)), (2, false));
    market.assert_paid(2, 2 * Shop::PRICE);
}

#[test]
fn one_to_a_host_that_is_not_allowed_is_returned_with_its_location() {
    let mut market = Market::new();
    let store = Upstream::new(|_| Reply::of("200 OK", FORECAST));
    let location = format!("{}/file?ticket=7", as_localhost(&store.url()));
    let expected =
        json!({"status_code": 303, "location": location, "payment": {"delivered": true}});
    let shop = market.shop(move |sale| sale.settle_and(redirect(303, &location)));

    let [first, again] = [(); 2].map(|()| market.fetch(shop.order("k")).result());

    assert!(first["hint"].text().contains("not a host that the policy allows"), "{first:#}");
    first.assert_has(expected.clone());
    again.assert_has(expected);
    assert!(store.requests().is_empty());
    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn one_to_a_second_paywall_is_not_paid_for() {
    let mut market = Market::new();
    let second = market.honest_shop();
    let location = second.url();
    let shop = market.shop(move |sale| sale.settle_and(redirect(307, &location)));

    let result = market.fetch(shop.order("k")).result();

    result.assert_has(json!({"status_code": 307, "location": second.url()}));
    assert!(result["hint"].text().contains("answered 402"), "{result:#}");
    assert_eq!(second.payments(), [""; 0]);
    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn a_payment_goes_only_to_the_origin_that_asked_even_when_the_url_leads_elsewhere_later() {
    let mut market = Market::new();
    let (first, second) = (market.shop(|_| Reply::HangUp), market.honest_shop());
    let target = Arc::new(Mutex::new(first.url()));
    let shared = Arc::clone(&target);
    let signpost = Upstream::new(move |_| redirect(307, &shared.lock().unwrap()));
    let order = json!({"url": signpost.url(), "idempotency_key": "k"});
    market.fetch(order.clone()).error("PAYMENT_OUTCOME_UNKNOWN");
    *target.lock().unwrap() = second.url();

    let error = market.fetch(order).error("PAYMENT_OUTCOME_UNKNOWN");

    assert!(error["cause"]["message"].text().contains(&second.url()), "{error:#}");
    assert_eq!((first.payments().len(), second.payments().len()), (1, 0));
    assert!(!saw_a_payment(&signpost));
    market.assert_paid(0, 0);
}

#[test]
fn the_location_that_is_returned_is_the_last_one_and_a_whole_url() {
    let mut market = Market::new();
    let store = Upstream::new(|request| match request.target() {
        "/tickets/7" => redirect(302, "../files/7?once=1"),
        _ => Reply::of("503 Busy", ""),
    });
    let ticket = format!("{}/tickets/7", store.url());
    let far = market.shop(move |sale| sale.settle_and(redirect(303, &ticket)));
    let near = market.shop(|sale| sale.settle_and(redirect(303, "/files/8")));

    for (shop, location) in [
        (&far, format!("{}/files/7?once=1", store.url())),
        (&near, format!("{}/files/8", near.url())),
    ] {
        let with_password = shop.url().replace("//", "//me:pw@");
        for _ in 0..2 {
            let result = market.fetch(json!({"url": with_password, "idempotency_key": location}));
            result.result().assert_has(json!({"location": location, "truncated": false}));
        }
    }
    market.assert_paid(2, 2 * Shop::PRICE);
}
