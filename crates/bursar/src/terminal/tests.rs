use serde_json::json;

use super::*;

#[test]
fn escaped_json_means_the_same() {
    let value = json!({"purpose": "é\n\u{1b}\u{7f}\u{9b}\u{202e}"});
    let shown = printable_json(&value.to_string());

    assert_eq!(shown, "{\"purpose\":\"é\\n\\u001b\\u007f\\u009b\\u202e\"}");
    assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), value);
}
