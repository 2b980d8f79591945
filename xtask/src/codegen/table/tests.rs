use serde_json::json;

use super::rows;

#[test]
fn a_nested_key_has_its_path_and_its_bounds() {
    let each = json!({"description": "a|b", "enum": ["agent", "host"], "default": "agent"});
    let item = json!({"required": ["each"], "properties": {"each": each}});
    let limits = json!({"type": ["array", "null"], "maxItems": 8, "items": item});
    let expected = [
        "| `limits` | array; at most 8 items |  |\n",
        "| `limits[].each` | **required**; `agent`, `host`; default `agent` | a\\|b |\n",
    ];
    assert_eq!(rows(&json!({"properties": {"limits": limits}}), ""), expected);
}
