//! The properties of a JSON Schema, as a table in Markdown.

use serde_json::Value;

/// Keywords whose values are shown, each with the words that go before and after it.
const BOUNDS: [(&str, &str, &str); 5] = [
    ("minimum", "at least ", ""),
    ("maximum", "at most ", ""),
    ("maxLength", "at most ", " characters"),
    ("maxItems", "at most ", " items"),
    ("default", "default `", "`"),
];

/// A row for each property at any depth. `title` heads the column of their names.
pub(super) fn of(title: &str, schema: &Value) -> String {
    format!("| {title} | Value | Meaning |\n|---|---|---|\n{}", rows(schema, "").concat())
}

fn rows(schema: &Value, path: &str) -> Vec<String> {
    let mut all = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        // What it refers to has rows of its own.
        if property.get("$ref").is_some() {
            continue;
        }
        let is_required = words(&schema["required"]).contains(name);
        let value = facts(property, is_required).join("; ");
        let meaning = property["description"].as_str().unwrap_or_default().replace('|', "\\|");
        all.push(format!("| `{path}{name}` | {value} | {meaning} |\n"));
        all.extend(rows(property, &format!("{path}{name}.")));
        all.extend(rows(&property["items"], &format!("{path}{name}[].")));
        all.extend(rows(&property["additionalProperties"], &format!("{path}{name}.NAME.")));
    }
    all
}

fn facts(property: &Value, is_required: bool) -> Vec<String> {
    let quoted = |list: &Value| {
        Vec::from_iter(words(list).iter().map(|word| format!("`{word}`"))).join(", ")
    };
    let mut types = words(&property["type"]);
    types.retain(|name| name != "null");
    let mut facts = vec![
        String::from(if is_required { "**required**" } else { "" }),
        property.get("enum").map_or_else(|| types.join(" or "), quoted),
    ];
    facts.extend(property["items"].get("enum").map(|list| format!("of {}", quoted(list))));
    facts.extend(property.get("examples").map(|list| format!("such as {}", quoted(list))));
    for (keyword, before, after) in BOUNDS {
        let bound = property.get(keyword).map(|value| words(value).join(", "));
        facts.extend(bound.map(|bound| format!("{before}{bound}{after}")));
    }
    facts.retain(|fact| !fact.is_empty());
    facts
}

/// A value, or each in a list, as it would be written in YAML.
fn words(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(words).collect(),
        other => vec![other.to_string()],
    }
}

#[cfg(test)]
mod tests;
