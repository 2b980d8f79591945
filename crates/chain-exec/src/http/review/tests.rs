use std::collections::BTreeSet;

use serde_json::Value;

use super::*;

fn described(at: &str) -> BTreeSet<String> {
    let schema: Value = serde_json::from_str(include_str!("../schema.json")).unwrap();
    let map = schema.pointer(&format!("{at}/properties")).and_then(Value::as_object);
    map.unwrap().keys().cloned().collect()
}

#[test]
fn the_editors_schema_has_exactly_the_known_keys() {
    for (at, known) in [
        ("", CONFIG_KEYS),
        ("/properties/auth", &AUTH_KEYS),
        ("/properties/stream", &STREAM_KEYS),
        ("/properties/stream/properties/destinations/items", &DESTINATION_KEYS),
    ] {
        // The engine reads `retry`, and the schema of a manifest describes it.
        let known = known.iter().filter(|key| **key != "retry").map(|key| key.to_string());
        assert_eq!(described(at), known.collect(), "{at}");
    }
}

#[test]
fn the_reader_reads_each_key_of_the_schema() {
    // Anything can be a body.
    for key in described("").into_iter().filter(|key| key != "body") {
        let mut config = serde_json::json!({"url": "http://127.0.0.1"});
        config[&key] = serde_json::json!([[]]);
        let problems = Settings::read(&config, Annotations::default()).err().unwrap_or_default();
        assert!(problems.iter().any(|it| it.at == pointer("", &key)), "{key} is not read");
    }
}
