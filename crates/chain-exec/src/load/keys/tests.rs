use std::collections::BTreeSet;

use super::*;

#[test]
fn the_editors_schema_has_exactly_the_known_keys() {
    let schema: Value = serde_json::from_str(include_str!("../manifest.schema.json")).unwrap();
    let known = BTreeSet::from_iter([TOP_LEVEL, DESCRIPTIVE].concat());
    assert_eq!(BTreeSet::from_iter(keys(&schema["properties"])), known);
}
