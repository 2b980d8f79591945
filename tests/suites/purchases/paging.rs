//! A large response comes a page at a time, whether or not it was paid for.

use base64::prelude::{BASE64_STANDARD, Engine};
use tests::Upstream;

use super::*;

/// A token is at least a byte.
const MOST_BYTES: usize = 25_000;

/// The whole body, from the result of `x402_fetch` and the calls in `next`.
fn read_on(market: &mut Market, mut result: Value) -> Vec<u8> {
    let mut body = result["body"].as_str().unwrap_or_default().as_bytes().to_vec();
    loop {
        assert!(result.to_string().len() < MOST_BYTES);
        let Some(next) = result.get("next") else { return body };
        result = market.agent.call(next["tool"].text(), next["arguments"].clone()).result();
        match result["encoding"].text() {
            "text" => body.extend(result["content"].text().bytes()),
            _ => body.extend(BASE64_STANDARD.decode(result["content"].text()).unwrap()),
        }
    }
}

fn free(media: &'static str, body: Vec<u8>) -> Value {
    let site = Upstream::new(move |_| Reply::of(&format!("200 OK\ncontent-type: {media}"), &body));
    json!({"url": site.url(), "idempotency_key": "free"})
}

#[test]
fn every_page_fits_a_model_and_the_pages_are_the_body() {
    let mut market = Market::new();
    let rows = json!(Vec::from_iter((0..20_000).map(|id| json!({"id": id, "name": "Zoë"}))));
    let bodies = [
        ("application/json", format!("{rows:#}").into_bytes()),
        ("text/plain", vec![1; 15_000]),
        ("image/png", Vec::from_iter((0..70_000_u32).map(|it| it.to_le_bytes()[0]))),
    ];
    for (media, body) in bodies {
        let goods = body.clone();
        let shop = market.shop(move |sale| sale.settle_and(sale.goods(media, &goods)));
        for order in [free(media, body.clone()), shop.order(media)] {
            let result = market.fetch(order).result();

            let keys = Vec::from_iter(result.as_object().unwrap().keys().map(String::as_str));
            assert_eq!(keys[keys.len() - 2..], ["headers", "body"]);
            result.assert_has(json!({"truncated": true, "total_bytes": body.len()}));
            assert!(read_on(&mut market, result) == body, "{media}");
        }
    }
    market.assert_paid(3, 3 * Shop::PRICE);
}

#[test]
fn a_free_response_is_read_on_by_its_own_agent_alone_in_any_process() {
    let mut market = Market::new();
    let next = market.fetch(free("text/plain", vec![b'a'; 30_000])).result()["next"].take();
    let read = |bursar: tests::Bursar| bursar.call("x402_read_content", next["arguments"].clone());

    read(market.project.bursar()).result().assert_has(json!({"next_offset": null}));
    read(market.project.bursar().flag("--agent", "other")).error("SESSION_NOT_FOUND");
}

#[test]
fn what_a_transform_picks_is_paged_too() {
    let mut market = Market::new();
    let (text, whole) = ("é".repeat(30_000), |text: &str| json!({"text": text}).to_string());
    let goods = whole(&text);
    let shop = market.shop(move |sale| sale.settle_and(sale.goods("application/json", &goods)));
    for url in [shop.url(), free("application/json", whole(&text).into())["url"].text().into()] {
        let tool = format!(
            "executor_id: x402_fetch\nconfig: {{url: '{url}', response_transform: $.text}}"
        );
        market.project.configure("tools/pick.yaml", &tool);

        let result = market.project.bursar().call("pick", json!({"idempotency_key": url})).result();

        assert!(read_on(&mut market, result) == text.as_bytes());
    }
}

#[test]
fn a_stray_byte_leaves_long_text_text_and_a_mislabelled_file_whole() {
    let mut market = Market::new();
    let (text, file) = ([vec![b'a'; 30_000], vec![0xe9]].concat(), vec![0xff; 30_000]);
    for (body, read) in
        [(text.clone(), String::from_utf8_lossy(&text).into_owned().into()), (file.clone(), file)]
    {
        let result = market.fetch(free("text/plain; charset=utf-8", body)).result();
        assert!(read_on(&mut market, result) == read);
    }
}

#[test]
fn bought_text_is_read_in_its_charset() {
    let mut market = Market::new();
    for length in [1, 30_000] {
        let goods =
            move |sale: &Sale<'_>| sale.goods("text/csv; charset=ISO-8859-1", vec![0xe9; length]);
        let shop = market.shop(move |sale| sale.settle_and(goods(sale)));

        let result = market.fetch(shop.order(&length.to_string())).result();

        assert!(read_on(&mut market, result) == "é".repeat(length).as_bytes());
    }
}
