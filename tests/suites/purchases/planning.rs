//! Finding what is for sale, and what it costs, without paying.

use tests::Upstream;

use super::*;

#[test]
fn a_quote_gives_the_price_and_the_decision_and_holds_nothing() {
    let mut market = Market::under(&format!("{POLICY}max_purchase: [0.5 USDC]\n"));
    let shop = market.honest_shop();
    let input = json!({"type": "http", "method": "POST", "body": {"city": "Oslo"}});
    shop.extend(json!({"bazaar": {"info": {"input": input}}}));
    let mut quote = || market.agent.call("x402_quote", json!({"url": shop.url()})).result();

    quote().assert_has(json!({
        "free": false, "amount": "0.01 USDC", "protocol": "x402", "method": "POST", "funded": true,
        "recipient_address": shop.seller().address().to_string(), "decision": "allow", "input_schema": input,
    }));
    shop.ask(&[sandbox::Terms::new(600_000)]);
    quote().assert_has(
        json!({"amount": "0.6 USDC", "decision": "deny", "rule": "max_purchase_exceeded"}),
    );

    assert!(shop.payments().is_empty() && market.payments() == json!([]));
    market.assert_untouched();
    assert_refused(
        &market.agent.call("x402_quote", json!({"url": as_localhost(&shop.url())})),
        "host_not_allowed",
    );
}

#[test]
fn a_free_request_is_carried_out_and_the_annotations_say_so() {
    let (market, site) = (Market::new(), Upstream::new(|_| Reply::of("201 Created", "made")));
    let fixed = format!("executor_id: x402_quote\nconfig: {{url: '{}'}}", site.url());
    market.project.configure("tools/price.yaml", &fixed);
    let mut agent = market.project.serve();

    let posted = agent.call("x402_quote", json!({"url": site.url(), "method": "POST"})).result();

    posted.assert_has(json!({"free": true, "status_code": 201, "body": "made"}));
    assert_eq!(agent.call("price", json!({})).result()["free"], true);
    let tools = agent.tools();
    for (name, only_reads) in [("x402_quote", false), ("price", true)] {
        let tool = tools.items().iter().find(|it| it["name"] == name).unwrap();
        tool["annotations"].assert_has(json!({"readOnlyHint": only_reads, "idempotentHint": only_reads, "destructiveHint": !only_reads}));
    }
}

#[test]
fn what_the_sandboxs_catalogue_finds_can_be_quoted_and_bought() {
    let mut market = Market::under(&POLICY.replace("127.0.0.1", Seller::HOST));

    let found = market.agent.call("x402_discover", json!({"query": "Rain picture"})).result();

    let [result] = found["results"].items() else { panic!("{found:#}") };
    result.assert_has(json!({"amount": "0.02 USDC", "host_allowed": true}));
    let quote = market.agent.call("x402_quote", json!({"url": result["url"]})).result();
    assert_eq!(quote["description"], result["description"]);
    market.fetch(json!({"url": result["url"], "idempotency_key": "k"})).result();
    market.assert_paid(1, 20_000);
}

#[test]
fn only_what_could_be_paid_is_found_and_a_strangers_text_is_bounded() {
    let market = Market::new();
    let offer = market.honest_shop().offer(5);
    let entry = |url: &str, offer: &Value| json!({"resource": url, "type": "http", "x402Version": 2, "accepts": [offer], "description": "a\n".repeat(9000)});
    let mut entries = vec![
        json!(7),
        entry("https://base.test/", &offer.clone().with(json!({"network": "eip155:8453"}))),
        entry(
            "https://token.test/",
            &offer.clone().with(json!({"asset": tests::stranger().to_string()})),
        ),
        entry("file:///etc/passwd", &offer),
        entry("https://tool.test/", &offer).with(json!({"type": "mcp"})),
        entry("https://dear.test/", &offer.clone().with(json!({"amount": "900000000"}))),
    ];
    entries
        .extend((0..60).map(|number| entry(&format!("https://far.test/{}", number / 2), &offer)));
    let page = json!({"resources": entries}).to_string();
    let (catalog, broken) = (
        Upstream::new(move |_| Reply::of("200 OK", &page)),
        Upstream::new(|_| Reply::of("200 OK", "<html>")),
    );
    let discover = |catalogs: Value| {
        market.project.configure("bursar.yaml", &json!({"catalogs": catalogs}).to_string());
        market.project.bursar().call("x402_discover", json!({"query": "a&b"}))
    };

    let found = discover(json!([broken.url(), catalog.url()])).result();

    assert!(catalog.requests()[0].target().starts_with("/discovery/search?query=a%26b&"));
    assert_eq!(found["results"].each("url")[..2], ["https://far.test/0", "https://far.test/1"]);
    found["results"][0].assert_has(json!({"amount": "0.000005 USDC", "host_allowed": false}));
    assert!(
        found["truncated"] == true
            && found["unread"].items().len() == 1
            && found.to_string().len() < 25_000
    );
    discover(json!([broken.url()])).error("UPSTREAM_ERROR");
    discover(json!([])).error("TOOL_NOT_FOUND");
}

#[test]
fn a_catalogue_that_cannot_search_is_read_as_far_as_it_may_be() {
    let market = Market::new();
    let input = json!({"bazaar": {"info": {"input": {"type": "mcp", "toolName": "tides"}}}});
    let entry = json!({
        "resource": "https://sea.test/mcp", "type": "mcp", "tags": ["Ocean"], "extensions": input,
        "x402Version": 2, "accepts": [market.honest_shop().offer(5)],
    });
    let catalog =
        Upstream::new(move |request| match request.target().starts_with("/discovery/resources?") {
            true => Reply::of("200 OK", json!({"items": [entry]}).to_string()),
            false => Reply::of("400 Bad Request", ""),
        });
    market
        .project
        .configure("bursar.yaml", &format!("catalogs: ['{}/discovery/resources']", catalog.url()));

    let found = market.project.call("x402_discover", json!({"query": "ocean"})).result();

    assert_eq!((found["results"].each("tool"), &found["truncated"]), (vec!["tides"], &json!(true)));
}

#[test]
fn a_quote_is_of_the_offer_that_would_be_bought_with_its_fee() {
    let mut market = Market::under(&format!("{POLICY}fees: {{max: 0.000001 SOL, window: 24h}}"));
    let (shop, own_fee) = (market.honest_shop(), sandbox::Terms::new(5).by_mpp(false));
    let mut quote = || market.agent.call("x402_quote", json!({"url": shop.url()})).result();

    shop.ask(std::slice::from_ref(&own_fee));
    quote().assert_has(json!({"decision": "deny", "rule": "fee_limit_exceeded"}));
    shop.ask(&[own_fee, sandbox::Terms::new(6)]);
    quote().assert_has(json!({"decision": "allow", "amount": "0.000006 USDC"}));
}
