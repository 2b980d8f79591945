//! JSON Schemas for editors, from the ones that Bursar checks files with.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

pub(super) const MANIFEST: &str = "crates/chain-exec/src/load/manifest.schema.json";
pub(super) const POLICY: &str = "crates/policy/src/file/schema.json";
pub(super) const SETTINGS: &str = "crates/runtime/src/settings/schema.json";
pub(super) const PRIMITIVES: [(&str, &str); 4] = [
    ("steps", "crates/chain-exec/src/steps/schema.json"),
    ("mcp_client", "crates/chain-exec/src/mcp/schema.json"),
    ("http_client", "crates/chain-exec/src/http/schema.json"),
    ("subprocess", "crates/chain-exec/src/subprocess/schema.json"),
];

pub(super) fn files(root: &Path) -> Result<Vec<(&'static str, String)>> {
    let mut tool = read(root, MANIFEST)?;
    for (id, source) in PRIMITIVES {
        add_primitive(&mut tool, id, read(root, source)?);
    }
    let schemas = [
        ("docs/schemas/tool.schema.json", tool),
        ("docs/schemas/policy.schema.json", read(root, POLICY)?),
        ("docs/schemas/bursar.schema.json", read(root, SETTINGS)?),
    ];
    let finish = |(name, mut schema): (_, Value)| {
        schema["$comment"] = "Made by `cargo xtask codegen`. Do not edit.".into();
        (name, format!("{schema:#}\n"))
    };
    Ok(schemas.map(finish).into())
}

pub(super) fn read(root: &Path, source: &str) -> Result<Value> {
    let text = fs::read_to_string(root.join(source));
    let text = text.with_context(|| format!("cannot read {source}"))?;
    serde_json::from_str(&text).with_context(|| format!("{source} is not JSON"))
}

/// An editor sees one file, so it can check the config only of a manifest that names the primitive
/// itself. Any other is just offered the keys.
fn add_primitive(tool: &mut Value, id: &str, mut config: Value) {
    for (key, schema) in config["properties"].as_object().into_iter().flatten() {
        let offered = &mut tool["properties"]["config"]["properties"][key]["description"];
        let earlier = offered.as_str().unwrap_or_default();
        let own = schema["description"].as_str().unwrap_or_default();
        *offered = format!("{earlier}\n{id}: {own}").trim().into();
    }
    as_written(&mut config);
    config["type"] = json!(["object", "null"]);
    // Makes the primitive's own references start from here.
    config["$id"] = format!("urn:bursar:{id}").into();
    let names = |key: &str| json!({"required": [key], "properties": {key: {"pattern": format!("(^|/){id}$")}}});
    let rule = json!({
        "if": {"anyOf": [names("executor_id"), names("executor")]},
        "then": {"properties": {"config": config}},
    });
    match &mut tool["allOf"] {
        Value::Array(rules) => rules.push(rule),
        none => *none = json!([rule]),
    }
}

/// Loosens a schema of a rendered config into one of a file: an heir may supply what is missing,
/// and any value may be a placeholder.
fn as_written(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, _| keyword != "required" && keyword != "$schema");
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(map)) => map.values_mut().for_each(or_placeholder),
            ("$defs", Value::Object(map)) => map.values_mut().for_each(as_written),
            ("anyOf" | "allOf", Value::Array(list)) => list.iter_mut().for_each(as_written),
            ("items" | "additionalProperties", value) => or_placeholder(value),
            ("then" | "else", value) => as_written(value),
            _ => {}
        }
    }
}

fn or_placeholder(schema: &mut Value) {
    as_written(schema);
    let Some(keywords) = schema.as_object_mut() else { return };
    let mut outer = Map::from_iter(keywords.shift_remove_entry("description"));
    if !keywords.is_empty() {
        outer.insert("anyOf".into(), json!([keywords, {"type": "string", "pattern": r"\{.+\}"}]));
    }
    *keywords = outer;
}

#[cfg(test)]
mod tests;
