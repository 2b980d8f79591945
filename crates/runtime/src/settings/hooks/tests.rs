use serde_json::json;

use super::*;

#[test]
fn a_url_is_hidden_or_else_cannot_be_trusted() {
    for (url, shown) in [
        ("https://a.test/T0/key?x=1", Some("https://a.test/[hidden ")),
        ("https://me:key@a.test/in", Some("https://a.test/[hidden ")),
        ("https://a.test", Some("https://a.test")),
        ("https://a.test/${KEY}", Some("https://a.test/${KEY}")),
        ("${URL:-https://a.test/key}", None),
        ("https://me:key@a.test", None),
        ("https://a.test/'},ledger:'key", None),
    ] {
        let config = json!({"webhooks": [{"url": url}]});
        assert_eq!(spells_out_secret(&config), shown.is_none(), "{url}");
        let text = with_urls_hidden(url, &config);
        assert!(shown.is_none_or(|it| text.starts_with(it) && !text.contains("key")), "{text}");
    }
}

#[test]
fn the_schema_knows_every_topic() {
    let schema: Value = serde_json::from_str(include_str!("../schema.json")).unwrap();
    let events = &schema["properties"]["webhooks"]["items"]["properties"]["events"];
    assert_eq!(events["items"]["enum"], Value::from_iter(Topic::ALL.iter().map(|it| it.as_str())));
}
