//! A paid API as a tool of its own, with credentials that stay the operator's.

use std::thread;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tests::{Json, Project, Reply, Sale, Shop};

use super::{FORECAST, Market, assert_bought};

const TOKEN: &str = "t0ken-Qx7Lm2Vb9Rk4-Hd5Ws1Zn";

/// Declares `weather`, with more lines of config, and restarts the server with its secret.
fn declare(market: &mut Market, shop: &Shop, more: &str) {
    let manifest = format!(
        "executor_id: x402_fetch
config:
  url: {}/weather/{{city}}
  auth: {{type: bearer, token: '${{WEATHER_TOKEN}}'}}
  {more}
parameters: [{{name: city, type: string, required: true}}]
",
        shop.url()
    );
    market.project.configure("tools/weather.yaml", &manifest);
    let bursar = market.project.bursar().env("WEATHER_TOKEN", TOKEN);
    market.agent = bursar.flag("--log-level", "debug").serve();
}

fn oslo() -> Value {
    json!({"city": "Oslo", "idempotency_key": "k"})
}

/// In the clear, or at any alignment inside base64.
fn holds_the_token(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let encoded = |skip: usize| BASE64_STANDARD.encode(&TOKEN[skip..skip + 18]);
    text.contains(TOKEN) || (0..3).any(|skip| text.contains(&encoded(skip)))
}

#[test]
fn five_lines_make_a_budgeted_tool_that_sends_its_credentials() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    declare(&mut market, &shop, "");

    for _ in 0..2 {
        assert_bought(&market.agent.call("weather", oslo()));
    }

    let bearer = format!("Bearer {TOKEN}");
    for request in shop.requests() {
        let sent = (request.target(), request.header("authorization"));
        assert_eq!(sent, ("/weather/Oslo", Some(&*bearer)));
    }
    let elsewhere = oslo().with(json!({"url": shop.url(), "idempotency_key": "other"}));
    assert_eq!(market.agent.call("weather", elsewhere).faulty_fields("INVALID_INPUT"), ["url"]);
    market.assert_paid(1, Shop::PRICE);
    market.assert_budget("0.01 USDC", "0 USDC");
}

#[test]
fn a_response_survives_a_transform_that_fails_and_a_repeat_uses_the_corrected_one() {
    let mut market = Market::new();
    let shop = market.honest_shop();
    declare(&mut market, &shop, "response_transform: $.wind");
    let bought = assert_bought(&market.agent.call("weather", oslo()));
    assert!(bought["transform_error"].is_string(), "{bought:#}");

    declare(&mut market, &shop, "response_transform: $.sky");

    assert_eq!(market.agent.call("weather", oslo()).result()["body"], "clear");
    market.assert_paid(1, Shop::PRICE);
}

#[test]
fn a_secret_that_a_seller_echoes_is_neither_returned_nor_stored() {
    let conducts: [fn(&Sale<'_>) -> Reply; 4] = [
        |_| Reply::of(&format!("200 OK\nx-echo: {TOKEN}"), format!("You are {TOKEN}")),
        |_| Reply::of("200 OK", [b"\xff\xfe", TOKEN.as_bytes(), b"\xff"].concat()),
        |_| Reply::of("500 Oops", format!("No account for {TOKEN}")),
        |sale| sale.refuse(&format!("No credit for {TOKEN}")),
    ];
    for (n, conduct) in conducts.into_iter().enumerate() {
        let mut market = Market::new();
        let shop = market.shop(move |sale| sale.settle_and(conduct(sale)));
        declare(&mut market, &shop, "query: {key: '${WEATHER_TOKEN}'}");
        let answer = market.agent.call("weather", oslo());
        if n == 3 {
            let details = &answer.failure()["details"];
            assert!(details["seller_says"].text().starts_with("No credit for"), "{details:#}");
        }
        let session = json!({"session_id": market.payments()[0]["session_id"]});
        market.agent.call("x402_read_content", session).result();
        market.assert_paid(1, Shop::PRICE);

        let ledger = market.ledger();
        let output = market.agent.close();
        assert!(!holds_the_token(output.stdout.as_bytes()), "{}", output.stdout);
        assert!(!holds_the_token(output.stderr.as_bytes()), "{}", output.stderr);
        let files = market.project.files("state");
        assert!(files.contains(&ledger), "{files:?}");
        for file in files {
            assert!(
                !holds_the_token(&tests::stored_bytes(&file)),
                "seller {n}: {}",
                file.display()
            );
        }
    }
}

#[test]
fn a_payment_is_not_hung_up_on_for_the_sake_of_a_retry_that_cannot_follow() {
    let mut market = Market::new();
    let shop = market.shop(|sale| {
        thread::sleep(Duration::from_secs(4));
        sale.settle_and(sale.goods("application/json", FORECAST))
    });
    declare(&mut market, &shop, "attempt_timeout: 3");

    assert_bought(&market.agent.call("weather", oslo()));
}

#[test]
fn a_stream_with_more_events_than_are_returned_says_where_the_rest_is() {
    const STREAM: &str = "data: rain\n\ndata: sun\n\n";
    let mut market = Market::new();
    let shop = market.shop(|sale| sale.settle_and(sale.goods("text/event-stream", STREAM)));
    declare(&mut market, &shop, "stream: {destinations: [{type: return, max_size: 1}]}");

    let bought = market.agent.call("weather", oslo()).result();

    bought.assert_has(json!({"truncated": true, "events": 2}));
    let all = market.agent.call(bought["next"]["tool"].text(), bought["next"]["arguments"].clone());
    assert_eq!(all.result()["content"], STREAM);
}

#[test]
fn a_transform_that_cannot_be_tried_is_reported() {
    let mut market = Market::new();
    let shop = market.shop(|sale| sale.settle_and(sale.goods("image/png", b"\xff")));
    declare(&mut market, &shop, "response_transform: $.sky");

    let bought = market.agent.call("weather", oslo()).result();

    assert!(bought["transform_error"].text().contains("binary"), "{bought:#}");
}

#[test]
fn a_tool_whose_free_request_may_change_something_is_not_listed_as_idempotent() {
    let project = Project::new();
    let cases = [
        ("chosen", "{}", true),
        ("get", "{method: GET}", true),
        ("post", "{method: POST}", false),
        ("search", "{method: POST, idempotent: true}", true),
        ("counter", "{idempotent: false}", false),
        ("unknown", "{method: \"${METHOD:-POST}\"}", false),
    ];
    for (name, config, _) in cases {
        let manifest = format!("executor_id: x402_fetch\nconfig: {config}");
        project.configure(&format!("tools/{name}.yaml"), &manifest);
    }
    let tools = project.serve().tools();
    for (name, _, is_idempotent) in cases {
        let tool = tools.items().iter().find(|tool| tool["name"] == name).unwrap();
        assert_eq!(tool["annotations"]["idempotentHint"], is_idempotent, "{name}");
    }
}
