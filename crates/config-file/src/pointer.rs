//! JSON pointers, and the dotted names that people know the same places by.

use serde_json::Value;

/// The JSON pointer of `key` inside `parent`. The pointer of the whole document is `""`.
pub fn pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The keys and list indices that a JSON pointer passes through, outermost first.
pub fn pointer_keys(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|key| match key.contains('~') {
        true => key.replace("~1", "/").replace("~0", "~"),
        false => key.to_owned(),
    })
}

/// The dotted name of a place in `root`: `/limits/0/max` is `limits[0].max`.
pub fn field_name(root: &Value, pointer: &str) -> String {
    let mut name = String::new();
    let mut parent = Some(root);
    for key in pointer_keys(pointer) {
        if let Some(Value::Array(items)) = parent {
            name.extend(["[", &key, "]"]);
            parent = key.parse().ok().and_then(|index: usize| items.get(index));
        } else {
            name.extend([if name.is_empty() { "" } else { "." }, &key]);
            parent = parent.and_then(|map| map.get(&key));
        }
    }
    name
}
