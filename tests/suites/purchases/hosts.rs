//! `hosts.allow` is asked before anything is sent.

use serde_json::json;
use tests::{Json, Reply, Upstream};

use super::{Market, as_localhost, assert_refused};

const RULE: &str = "host_not_allowed";

#[test]
fn nothing_is_allowed_by_default_and_the_refusal_is_audited() {
    let mut market = Market::under("limits: [{max: 1 USDC}]");
    let shop = market.honest_shop();

    let error = assert_refused(&market.fetch(shop.order("k")), RULE);

    assert_eq!(error["failed_at"]["config_path"], ".ai/policy.yaml");
    assert!(shop.requests().is_empty());
    assert!(market.run(&["audit", "export"]).contains(RULE));
}

#[test]
fn a_pattern_does_not_cover_loopback_however_it_is_spelled() {
    let mut market = Market::under("hosts: {allow: ['*']}\nlimits: [{max: 1 USDC}]");
    let shop = market.honest_shop();
    for host in ["127.0.0.1", "LOCALHOST", "127.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        let url = shop.url().replace("127.0.0.1", host);
        assert_refused(&market.fetch(shop.order("k").with(json!({"url": url}))), RULE);
    }
    assert!(shop.requests().is_empty());
}

#[test]
fn an_allowed_host_cannot_lead_to_another() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    let hidden = as_localhost(&shop.url());
    let disguised = hidden.replace("//", "//127.0.0.1@");
    let signpost = Upstream::new(move |_| Reply::of(&format!("302 Found\nlocation: {hidden}"), ""));

    for url in [signpost.url(), disguised] {
        let error = assert_refused(&market.fetch(shop.order("k").with(json!({"url": url}))), RULE);
        assert_eq!(error["details"]["host"], "localhost");
    }

    assert_eq!((signpost.requests().len(), shop.requests().len()), (1, 0));
}

#[test]
fn a_header_cannot_name_another_site_behind_an_allowed_address() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    for name in ["Host", "x-forwarded-host"] {
        let order = shop.order("k").with(json!({"headers": {name: "localhost"}}));
        assert_eq!(market.fetch(order).faulty_fields("INVALID_INPUT"), ["headers"]);
    }
    assert!(shop.requests().is_empty());
}

#[test]
fn a_post_that_was_answered_with_a_refused_redirect_may_have_been_acted_on() {
    let mut market = Market::new();
    let hidden = Upstream::new(|_| Reply::of("200 OK", ""));
    let head = format!("303 See Other\nlocation: {}", as_localhost(&hidden.url()));
    let form = Upstream::new(move |_| Reply::of(&head, ""));

    let order = json!({"url": form.url(), "method": "POST", "idempotency_key": "k"});
    let error = market.fetch(order).error("POLICY_VIOLATION");

    error.assert_has(json!({"effect": "unknown", "details": {"policy_name": RULE}}));
    assert_eq!((form.requests().len(), hidden.requests().len()), (1, 0));
}
