//! Which offer is paid, and what stands in the way of paying it.

use sandbox::{Terms, TokenProgram};
use serde_json::json;
use tests::{Json, Reply, Shop, Upstream, stranger};

use super::{Market, POLICY, as_localhost, assert_bought, assert_refused};

#[test]
fn a_free_response_opens_no_session_and_uses_no_key() {
    let mut market = Market::new();
    let site = Upstream::new(|request| match request.target() {
        "/" => Reply::of("200 OK", "free"),
        _ => Reply::of("404 Not Found", "no such page"),
    });
    let free = market.fetch(json!({"url": site.url(), "idempotency_key": "k"})).result();
    free.assert_has(
        json!({"status_code": 200, "body": "free", "truncated": false, "payment": null}),
    );
    let missing = json!({"url": format!("{}/missing", site.url()), "idempotency_key": "k"});
    let error = market.fetch(missing).error("UPSTREAM_ERROR");
    error.assert_has(json!({"effect": "none", "details": {"status_code": 404}}));
    assert_eq!(market.payments(), json!([]));

    assert_bought(&market.fetch(market.honest_shop().order("k")));
}

#[test]
fn a_purchase_sends_its_request_again_and_costs_only_its_price() {
    let mut market = Market::new();
    let (shop, lamports) = (market.honest_shop(), market.cluster.lamports(market.cluster.wallet()));
    let request = json!({"method": "post", "headers": {"x-unit": "celsius"}, "body": {"days": 3}});

    assert_bought(&market.fetch(shop.order("k").with(request)));

    let [unpaid, paid] = &shop.requests()[..] else { panic!("{:?}", shop.requests()) };
    for request in [unpaid, paid] {
        assert!(request.head.starts_with("POST /goods "), "{request:?}");
        assert_eq!((request.header("x-unit"), &*request.body), (Some("celsius"), r#"{"days":3}"#));
    }
    market.assert_paid(1, Shop::PRICE);
    assert_eq!(market.cluster.lamports(market.cluster.wallet()), lamports);
    market.payments()[0].assert_has(json!({"status": "settled", "amount": "0.01 USDC"}));
    market.assert_budget("0.01 USDC", "0 USDC");
}

#[test]
fn the_cheapest_offer_that_can_be_paid_is_paid() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    shop.ask(&[30_000, 20_000, 40_000].map(Terms::new));
    shop.list(vec![
        shop.offer(30_000),
        shop.offer(1).with(json!({"network": "eip155:8453"})),
        shop.offer(2).with(json!({"asset": stranger().to_string()})),
        shop.offer(3).with(json!({"scheme": "upto"})),
        shop.offer(4).with(json!({"payTo": stranger().to_string()})),
        shop.offer(20_000),
        shop.offer(40_000),
    ]);

    assert_bought(&market.fetch(shop.order("k")));

    market.assert_paid(1, 20_000);
    assert_eq!(market.payments().each("amount"), ["0.02 USDC"]);
}

#[test]
fn of_two_assets_the_one_that_the_operator_lists_first_is_paid() {
    // By their numbers alone, USDC would be the cheaper each time.
    for (most, usdc) in [("5 GOLD, 1 USDC", 0), ("1 USDC, 5 GOLD", Shop::PRICE)] {
        let (mut market, shop, _) = taking_gold(most);
        assert_bought(&market.fetch(shop.order("k")));
        market.assert_paid(1, usdc);
    }
}

/// A seller that takes 0.01 USDC or 2.5 GOLD, under this `max_purchase`, and GOLD's mint.
fn taking_gold(max_purchase: &str) -> (Market, Shop, solana_sdk::pubkey::Pubkey) {
    let (mut market, mint) = (Market::new(), stranger());
    let shop = market.honest_shop();
    market.sandbox().create_mint(&mint, TokenProgram::Token2022, 2).unwrap();
    market.sandbox().fund_token_account(&market.cluster.wallet(), &mint, 1000).unwrap();
    market.sandbox().fund_token_account(&shop.seller().address(), &mint, 0).unwrap();
    let assets = format!("network: sandbox\nassets: {{GOLD: {{mint: {mint}, decimals: 2}}}}\n");
    market.project.configure("bursar.yaml", &assets);
    let policy = format!("{POLICY}  - {{max: 5 GOLD}}\nmax_purchase: [{max_purchase}]\n");
    market.project.configure("policy.yaml", &policy);
    market.agent = market.project.serve();
    shop.ask(&[Terms::new(Shop::PRICE), Terms::new(250).with_mint(mint)]);
    (market, shop, mint)
}

#[test]
fn a_token_2022_is_paid_when_max_amount_names_it() {
    let (mut market, shop, mint) = taking_gold("1 USDC, 5 GOLD");

    assert_bought(&market.fetch(shop.order("k").with(json!({"max_amount": "3 GOLD"}))));

    market.assert_paid(1, 0);
    assert_eq!(market.sandbox().token_balance(&shop.seller().address(), &mint).unwrap(), 250);
}

#[test]
fn max_amount_lowers_max_purchase_and_never_raises_it() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    let within = |most: &str| shop.order("k").with(json!({"max_amount": most}));
    for most in ["0.009999 USDC", "5 SOL"] {
        let error = assert_refused(&market.fetch(within(most)), "max_amount_exceeded");
        assert_eq!(error["details"]["offered"].each("amount"), ["10000"]);
    }
    assert_eq!(market.fetch(within("$1")).faulty_fields("INVALID_INPUT"), ["max_amount"]);
    for units in [1_000_001, u64::MAX] {
        shop.ask(&[Terms::new(units)]);
        assert_refused(&market.fetch(shop.order("k")), "max_purchase_exceeded");
    }
    shop.ask(&[Terms::new(1_000_001)]);
    assert_refused(&market.fetch(within("5 USDC")), "max_purchase_exceeded");
    assert_eq!(shop.payments(), [""; 0]);
    market.assert_untouched();

    shop.ask(&[Terms::new(1_000_000)]);
    assert_bought(&market.fetch(within("1 USDC")));
    market.assert_paid(1, 1_000_000);
}

#[test]
fn each_host_has_its_own_budget_whatever_its_port() {
    let mut market = Market::under(
        "hosts: {allow: [127.0.0.1, localhost]}\n\
         limits: [{name: own, max: 0.01 USDC, window: 24h, each: host}]",
    );
    let (shop, next_door) = (market.honest_shop(), market.honest_shop());
    assert_bought(&market.fetch(shop.order("a")));

    assert_refused(&market.fetch(next_door.order("b")), "own");
    assert_bought(&market.fetch(shop.order("c").with(json!({"url": as_localhost(&shop.url())}))));
    market.assert_paid(2, 2 * Shop::PRICE);
}

#[test]
fn each_tool_has_its_own_budget() {
    let own = "  - {name: own, max: 0.01 USDC, window: 24h, each: tool}\n";
    let mut market = Market::under(&format!("{POLICY}{own}"));
    market.project.configure("tools/weather.yaml", "executor_id: x402_fetch\n");
    let shop = market.honest_shop();
    assert_bought(&market.project.call("weather", shop.order("a")));

    assert_refused(&market.project.call("weather", shop.order("b")), "own");
    assert_bought(&market.fetch(shop.order("b")));
    market.assert_paid(2, 2 * Shop::PRICE);
}

#[test]
fn a_freeze_stops_new_purchases_and_keeps_what_was_bought_readable() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    assert_bought(&market.fetch(shop.order("a")));
    market.run(&["freeze"]);

    assert_refused(&market.fetch(shop.order("b")), "frozen");
    assert_bought(&market.fetch(shop.order("a")));
    assert_eq!(shop.payments().len(), 1);

    market.run(&["unfreeze"]);
    assert_bought(&market.fetch(shop.order("b")));
    market.assert_paid(2, 2 * Shop::PRICE);
}
