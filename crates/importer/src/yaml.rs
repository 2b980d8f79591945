//! Writing a manifest as people would: a line for each setting and for each parameter.

use serde_json::{Value, json};

use crate::source::members;

/// Some reader takes these for something other than text.
const KEYWORDS: [&str; 9] = ["false", "n", "no", "null", "off", "on", "true", "y", "yes"];

/// Without the keys that have nothing under them.
pub(crate) fn file(manifest: &Value) -> String {
    let is_empty = |value: &Value| [json!(""), json!([]), json!({})].contains(value);
    let mut text = String::new();
    for (key, value) in members(manifest).filter(|it| !is_empty(it.1)) {
        let lines = match value {
            Value::Array(items) => items.iter().map(|it| format!("\n  - {}", flow(it))).collect(),
            Value::Object(map) => {
                map.iter().map(|(key, it)| format!("\n  {}: {}", word(key), flow(it))).collect()
            }
            other => format!(" {}", flow(other)),
        };
        text += &format!("{key}:{lines}\n");
    }
    text
}

fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => word(text),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Object(map) => {
            let pairs = map.iter().map(|(key, it)| format!("{}: {}", word(key), flow(it)));
            format!("{{{}}}", Vec::from_iter(pairs).join(", "))
        }
        other => other.to_string(),
    }
}

fn word(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || " _-./".contains(c))
        && !text.ends_with(' ')
        && !KEYWORDS.contains(&&*text.to_lowercase());
    if is_plain {
        return text.to_owned();
    }
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        '\u{fffe}' | '\u{ffff}' => format!("\\U{:08x}", u32::from(c)),
        _ if errors_core::printable(&c.to_string()) != c.to_string() => {
            format!("\\U{:08x}", u32::from(c))
        }
        _ => c.to_string(),
    });
    format!("\"{}\"", String::from_iter(escaped))
}
