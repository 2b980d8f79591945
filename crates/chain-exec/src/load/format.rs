//! The rules that a manifest's file must keep, whatever it inherits from.

use config_file::{Document, Mistake, SchemaError, did_you_mean};
use serde_json::Value;

use super::chain::LazySchema;
use super::{Manifest, keys, parameters, recovery};
use crate::listing::is_tool_name;

/// It holds the schema of a manifest, so that one load compiles that once.
pub(super) struct Format(LazySchema);

impl Format {
    pub(super) fn new() -> Self {
        let schema = serde_json::from_str(include_str!("manifest.schema.json"));
        Self(LazySchema::new(schema.unwrap_or_default()))
    }

    /// Does now what the first file to be checked would wait for.
    pub(super) fn compile(&self) {
        self.0.get().ok();
    }

    pub(super) fn normalized(&self, document: Document) -> Document {
        match self.0.get() {
            Ok(schema) => document.normalized(schema),
            Err(_) => document,
        }
    }

    pub(super) fn check(&self, manifest: &Manifest) -> Vec<Mistake> {
        let document = &manifest.document;
        let mut mistakes = match self.0.get() {
            Ok(schema) => document.check(schema),
            Err(error) => vec![document.mistake("", format!("cannot be checked: {error}"))],
        };
        if document.value().is_object() {
            mistakes.extend(check_id(manifest));
            mistakes.extend(check_executor(document));
            mistakes.extend(check_schemas(manifest));
            mistakes.extend(parameters::check(document));
            mistakes.extend(recovery::check(document));
            mistakes.extend(keys::check(document));
        }
        mistakes
    }
}

fn check_id(manifest: &Manifest) -> Option<Mistake> {
    (manifest.expose && !is_tool_name(&manifest.id)).then(|| {
        let problem = format!(
            "clients do not accept `{}` as a tool's name",
            errors_core::excerpt(&manifest.id, 100)
        );
        let mistake = manifest.document.mistake("/tool_id", problem);
        mistake.help("set `tool_id` to at most 64 ASCII letters, digits, `_` or `-`")
    })
}

fn check_executor(document: &Document) -> Option<Mistake> {
    match (document.value().get("executor_id"), document.value().get("executor")) {
        (None, None) => Some(
            (document.mistake("/executor_id", "required"))
                .help("name the tool or primitive that this one inherits from"),
        ),
        (Some(one), Some(other)) if one != other => Some(
            (document.key_mistake("/executor", "disagrees with `executor_id`"))
                .help("they are two spellings of one key; keep one"),
        ),
        _ => None,
    }
}

fn check_schemas(manifest: &Manifest) -> Vec<Mistake> {
    let own = manifest.config_schema.iter().map(|schema| ("/config_schema".to_owned(), schema));
    let children = manifest.child_schemas.iter().enumerate();
    let children =
        children.map(|(i, (_, it))| (format!("/validation/child_schemas/{i}/schema"), it));
    own.chain(children)
        .filter(|(_, schema)| schema.source.is_object())
        .filter_map(|(at, schema)| {
            Some(schema_mistake(&manifest.document, &at, schema.get().err()?))
        })
        .collect()
}

/// A mistake in the JSON Schema that is written at the pointer `at`.
pub(super) fn schema_mistake(document: &Document, at: &str, error: &SchemaError) -> Mistake {
    const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
    let at = format!("{at}{}", error.pointer);
    match document.value().pointer(&at).and_then(Value::as_str) {
        Some(name) if at.ends_with("/type") && !TYPES.contains(&name) => {
            let mistake = document.mistake(&at, format!("must be one of `{}`", TYPES.join("`, `")));
            mistake.help_if_any(did_you_mean(name, TYPES))
        }
        _ => document.mistake(&at, error.to_string()),
    }
}
