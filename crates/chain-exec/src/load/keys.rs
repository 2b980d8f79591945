//! The keys of a manifest that nothing reads. One may have been meant as a restriction.

use config_file::{Document, Mistake, did_you_mean, pointer};
use serde_json::Value;

use super::recovery::{RETRY_KEYS, RETRY_PLACES};
use crate::misspelling::misspelling;

const TOP_LEVEL: &[&str] = &[
    "aliases",
    "annotations",
    "circuit_breaker",
    "config",
    "config_schema",
    "description",
    "executor",
    "executor_id",
    "expose",
    "fallback",
    "input_schema",
    "parameters",
    "retry",
    "tool_id",
    "validation",
];

/// They describe a tool, and could restrict nothing.
const DESCRIPTIVE: &[&str] =
    &["author", "category", "license", "name", "tags", "title", "tool_type", "version"];

/// Keys of other programs that would change what a call does if they were acted on.
const WITHOUT_EFFECT: &[&str] = &["env_config", "requires"];

/// Keys that would restrict a tool, with the value at which they would not, and what does instead.
const RESTRICTING: [(&[&str], bool, &str); 3] = [
    (&["enabled"], true, "write `expose: false`"),
    (&["disabled", "hidden"], false, "write `expose: false`"),
    (
        &["approval", "confirm", "require_approval", "requires_approval"],
        false,
        "only payments wait for people, by the policy's `approvals`",
    ),
];

/// Keys that are easily put on the wrong side of `config`.
const INSIDE_CONFIG: &[&str] = &[
    "args",
    "auth",
    "body",
    "command",
    "cwd",
    "env",
    "headers",
    "idempotent",
    "method",
    "query",
    "timeout",
    "url",
];
const BESIDE_CONFIG: &[&str] = &[
    "annotations",
    "circuit_breaker",
    "config_schema",
    "expose",
    "fallback",
    "input_schema",
    "parameters",
];

/// JSON Schema's keywords that hold a map of schemas, and those that hold a schema or a list of them.
const SCHEMA_MAPS: &[&str] =
    &["$defs", "definitions", "dependentSchemas", "patternProperties", "properties"];
const SUBSCHEMAS: &[&str] = &[
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
const KEYWORDS: &[&str] = &[
    "const",
    "contentEncoding",
    "contentMediaType",
    "default",
    "dependencies",
    "dependentRequired",
    "deprecated",
    "description",
    "enum",
    "example",
    "examples",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "maxContains",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minContains",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "pattern",
    "readOnly",
    "required",
    "title",
    "type",
    "uniqueItems",
    "writeOnly",
];

/// What other formats call a keyword.
const FOREIGN_KEYWORDS: [(&str, &str); 6] = [
    ("allowed", "enum"),
    ("choices", "enum"),
    ("max", "maximum"),
    ("min", "minimum"),
    ("options", "enum"),
    ("regex", "pattern"),
];

enum Unknown {
    /// It looks like a mistake for something else, as the help says.
    Slip(String),
    /// Another program would act on it.
    Foreign,
    Other,
}

/// The mistakes that a file's unknown keys are in any chain. Other programs' keys are accepted.
pub(super) fn check(document: &Document) -> Vec<Mistake> {
    let mistakes = unknown(document.value()).into_iter().filter_map(|(at, kind)| {
        let mistake = || document.key_mistake(&at, "has no effect");
        match kind {
            Unknown::Slip(help) => Some(mistake().help(help)),
            Unknown::Foreign => Some(mistake().warning()),
            Unknown::Other => None,
        }
    });
    mistakes.collect()
}

/// The further mistakes that they are in a chain that spends. `config` describes its config's keys.
pub(super) fn check_for_spending(document: &Document, config: &Value) -> Vec<Mistake> {
    let others =
        unknown(document.value()).into_iter().filter(|(_, it)| !matches!(it, Unknown::Slip(_)));
    let mistakes = others.map(|(at, _)| {
        let help = match did_you_mean(&at[1..], keys(config)) {
            _ if config.pointer(&at).is_some() => "move it under `config`".to_owned(),
            Some(near) => format!("{near} It goes under `config`"),
            None => {
                "a tool that can spend takes no unknown key; remove it, or make it a comment".into()
            }
        };
        document.key_mistake(&at, "has no effect").help(help)
    });
    mistakes.collect()
}

/// Each with its pointer.
fn unknown(root: &Value) -> Vec<(String, Unknown)> {
    let mut found = Vec::new();
    for key in keys(root).filter(|key| !TOP_LEVEL.contains(key) && !DESCRIPTIVE.contains(key)) {
        let kind = match key {
            _ if INSIDE_CONFIG.contains(&key) => Unknown::Slip("move it under `config`".into()),
            _ if WITHOUT_EFFECT.contains(&key) => Unknown::Foreign,
            _ if let Some((_, harmless, help)) =
                RESTRICTING.iter().find(|it| it.0.contains(&key))
                && root[key] != *harmless =>
            {
                Unknown::Slip((*help).into())
            }
            _ => slip_or(Unknown::Other, key, TOP_LEVEL),
        };
        found.push((pointer("", key), kind));
    }
    for key in keys(&root["config"]).filter(|key| BESIDE_CONFIG.contains(key)) {
        let help = "move it out of `config`, to the top level";
        found.push((pointer("/config", key), Unknown::Slip(help.into())));
    }
    let sections = RETRY_PLACES.map(|at| (at, &RETRY_KEYS[..]));
    for (at, known) in sections.into_iter().chain([("/validation", &["child_schemas"][..])]) {
        let others = root.pointer(at).into_iter().flat_map(keys).filter(|key| !known.contains(key));
        let usual = || if at == "/validation" { Unknown::Other } else { Unknown::Foreign };
        found.extend(others.map(|key| (pointer(at, key), slip_or(usual(), key, known))));
    }
    for (index, parameter) in root["parameters"].as_array().into_iter().flatten().enumerate() {
        in_schema(parameter, &format!("/parameters/{index}"), &mut found);
    }
    for key in ["input_schema", "config_schema"] {
        in_schema(&root[key], &pointer("", key), &mut found);
    }
    found
}

fn in_schema(schema: &Value, at: &str, found: &mut Vec<(String, Unknown)>) {
    for (index, item) in schema.as_array().into_iter().flatten().enumerate() {
        in_schema(item, &format!("{at}/{index}"), found);
    }
    for (key, value) in schema.as_object().into_iter().flatten() {
        let (key, at) = (key.as_str(), pointer(at, key));
        if SCHEMA_MAPS.contains(&key) {
            keys(value).for_each(|name| in_schema(&value[name], &pointer(&at, name), found));
        } else if SUBSCHEMAS.contains(&key) {
            in_schema(value, &at, found);
        } else if let Some((_, ours)) = FOREIGN_KEYWORDS.iter().find(|(theirs, _)| *theirs == key) {
            found.push((at, Unknown::Slip(format!("did you mean `{ours}`?"))));
        } else if !KEYWORDS.contains(&key) && key != "name" && !key.starts_with('$') {
            let known = [KEYWORDS, &["additionalProperties", "items", "properties"]].concat();
            found.push((at, slip_or(Unknown::Other, key, &known)));
        }
    }
}

fn slip_or(usual: Unknown, key: &str, known: &[&str]) -> Unknown {
    misspelling(key, known.iter().copied()).map_or(usual, Unknown::Slip)
}

fn keys(map: &Value) -> impl Iterator<Item = &str> {
    map.as_object().into_iter().flatten().map(|(key, _)| key.as_str())
}

#[cfg(test)]
mod tests;
