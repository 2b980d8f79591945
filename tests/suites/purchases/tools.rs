//! Buying a call of an MCP tool.

use base64::prelude::{BASE64_STANDARD, Engine};
use sandbox::Terms;
use tests::Upstream;

use super::*;

/// Sells the tool `forecast` by x402, which fails for Atlantis. Any other tool is free.
fn tool_shop(market: &Market) -> Upstream {
    let (seller, terms) = (Seller::new(market.sandbox()).unwrap(), Terms::new(Shop::PRICE));
    crate::mcp_client::server(move |call| {
        let said = json!({"content": [{"type": "text", "text": call["arguments"].to_string()}]});
        let payment = BASE64_STANDARD.encode(call["_meta"]["x402/payment"].to_string());
        let challenge = json!({"x402Version": 2, "accepts": [seller.offer(&terms)]});
        match seller.accept(&terms, payment) {
            _ if call["name"] != "forecast" => said,
            Ok(_) if call["arguments"]["city"] == "Atlantis" => {
                json!({"isError": true, "content": [{"type": "text", "text": "No such city"}]})
            }
            Ok(payment) if seller.settle(&payment).is_ok() => said,
            _ => json!({"isError": true, "content": [], "structuredContent": challenge}),
        }
    })
}

fn order(shop: &Upstream, tool: &str, city: &str) -> Value {
    json!({"url": shop.url(), "tool": tool, "arguments": {"city": city}, "idempotency_key": "k"})
}

#[test]
fn a_key_buys_one_call_of_one_tool_with_its_arguments() {
    let mut market = Market::new();
    let shop = tool_shop(&market);
    let mut call = |tool, city| market.agent.call("x402_call", order(&shop, tool, city));

    call("free", "Oslo").result().assert_has(json!({"payment": null}));
    for replayed in [false, true] {
        let body = json!({"content": [{"type": "text", "text": r#"{"city":"Oslo"}"#}]});
        call("forecast", "Oslo")
            .result()
            .assert_has(json!({"body": body, "payment": {"replayed": replayed}}));
    }
    for (tool, city, field) in [("forecast", "Rome", "arguments"), ("free", "Oslo", "tool")] {
        let error = call(tool, city).error("IDEMPOTENCY_CONFLICT");
        assert_eq!(error["failed_at"]["validation_errors"].each("field"), [field]);
    }
    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn a_tool_that_fails_with_the_payment_in_hand_leaves_the_price_held() {
    let mut market = Market::new();
    let shop = tool_shop(&market);

    let error = market
        .agent
        .call("x402_call", order(&shop, "forecast", "Atlantis"))
        .error("PAYMENT_OUTCOME_UNKNOWN");

    assert!(error["details"]["body"].text().contains("No such city"), "{error:#}");
    market.agent.budget("budget").assert_has(json!({"held": "0.01 USDC"}));
}

#[test]
fn the_rules_about_hosts_and_about_x402_fetch_hold() {
    let limit = "  - {name: shopping, max: 0.001 USDC, when: {tool: x402_fetch}}\n";
    let mut market = Market::under(&format!("{POLICY}{limit}"));
    let shop = tool_shop(&market);
    let mut elsewhere = order(&shop, "free", "Oslo");
    elsewhere["url"] = as_localhost(&shop.url()).into();

    assert_refused(&market.agent.call("x402_call", elsewhere), "host_not_allowed");
    assert!(shop.requests().is_empty());
    assert_refused(&market.agent.call("x402_call", order(&shop, "forecast", "Oslo")), "shopping");
    market.assert_untouched();
}

#[test]
fn a_manifest_fixes_the_server_and_the_tool() {
    let market = Market::new();
    let shop = tool_shop(&market);
    let config =
        format!("{{url: '{}', tool: forecast, arguments: {{city: '{{city}}'}}}}", shop.url());
    let manifest = format!(
        "executor_id: x402_call\nconfig: {config}\nparameters: [{{name: city, type: string}}]"
    );
    market.project.configure("tools/weather.yaml", &manifest);
    let mut agent = market.project.serve();

    let tools = agent.tools();
    let parameters = |name: &str| {
        let tool = tools.items().iter().find(|it| it["name"] == name).unwrap();
        let mut names =
            Vec::from_iter(tool["inputSchema"]["properties"].as_object().unwrap().keys().cloned());
        names.sort();
        names.join(" ")
    };
    assert_eq!(parameters("weather"), "budget city idempotency_key");
    let all = "allow_duplicate arguments budget headers idempotency_key max_amount purpose timeout tool url";
    assert_eq!(parameters("x402_call"), all);
    agent.call("weather", json!({"city": "Oslo", "idempotency_key": "k"})).result();
    market.assert_paid(1, Shop::PRICE);
}
