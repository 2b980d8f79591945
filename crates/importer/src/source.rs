//! Reading a description, and following the references in it.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::ImportError;
use crate::from_yaml::FromYaml;

/// The most bytes in a description.
pub const LARGEST_DESCRIPTION: usize = 64 * 1024 * 1024;
const LONGEST_CHAIN: usize = 32;

/// Reads JSON or YAML.
pub fn parse(text: &str) -> Result<Value, ImportError> {
    if text.len() > LARGEST_DESCRIPTION {
        return Err(ImportError::TooLarge);
    }
    serde_json::from_str(text).or_else(|as_json| match serde_yaml::from_str(text) {
        Ok(FromYaml(mut description)) => {
            apply_merge_keys(&mut description);
            Ok(description)
        }
        Err(_) if text.trim_start().starts_with('{') => {
            Err(ImportError::Unreadable(as_json.to_string()))
        }
        Err(as_yaml) => Err(ImportError::Unreadable(as_yaml.to_string())),
    })
}

fn apply_merge_keys(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(apply_merge_keys),
        Value::Object(map) => {
            map.values_mut().for_each(apply_merge_keys);
            let merged = match map.shift_remove("<<") {
                Some(Value::Array(all)) => all,
                one => Vec::from_iter(one),
            };
            for (key, value) in merged.iter().filter_map(Value::as_object).flatten() {
                map.entry(key).or_insert_with(|| value.clone());
            }
        }
        _ => {}
    }
}

/// What the `$ref` of `value` names in `root`. `None` if it has none.
pub(crate) fn target<'a>(root: &'a Value, value: &Value) -> Option<Result<&'a Value, String>> {
    let reference = value.get("$ref")?.as_str()?;
    let shown = errors_core::excerpt(reference, 100);
    let Some(pointer) = reference.strip_prefix('#') else {
        return Some(Err(format!("`{shown}` is in another file; bundle the description into one")));
    };
    let found = root.pointer(&percent_decode_str(pointer).decode_utf8_lossy());
    Some(found.ok_or_else(|| format!("the description has no `{shown}`")))
}

/// `value`, or what its references lead to.
pub(crate) fn resolve<'a>(root: &'a Value, mut value: &'a Value) -> Result<&'a Value, String> {
    for _ in 0..LONGEST_CHAIN {
        let Some(next) = target(root, value) else { return Ok(value) };
        value = next?;
    }
    Err("its references make a cycle".to_owned())
}

/// The items of a list, and none of anything else.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The members of a map, and none of anything else.
pub(crate) fn members(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, it)| (key.as_str(), it))
}
