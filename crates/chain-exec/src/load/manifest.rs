//! One link of a chain, as its file declares it, and the rules for such a file.

use std::sync::Arc;

use config_file::{Document, Mistake, SchemaError, pointer};
use serde::Deserialize;
use serde_json::Value;

use super::lint::misspelling;
use super::{parameters, recovery};
use crate::Annotations;
use crate::chain::{LazySchema, Origin};
use crate::listing::is_tool_name;

/// Keys that would change what a call does if they were acted on.
const WITHOUT_EFFECT: [&str; 2] = ["env_config", "requires"];
/// Keys that are easily put on the wrong side of `config`, where they would be lost in silence.
const INSIDE_CONFIG: [&str; 12] = [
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
const BESIDE_CONFIG: [&str; 6] =
    ["annotations", "circuit_breaker", "config_schema", "expose", "fallback", "parameters"];

pub(crate) struct Manifest {
    pub(crate) id: String,
    pub(crate) document: Arc<Document>,
    pub(crate) is_builtin: bool,
    pub(crate) config_schema: Option<LazySchema>,
    pub(super) expose: bool,
    pub(super) aliases: Vec<String>,
    pub(super) annotations: Annotations,
    /// Each entry of `validation.child_schemas`: its `match`, and its `schema`.
    child_schemas: Vec<(Value, LazySchema)>,
}

impl Manifest {
    /// Takes what is well formed. [`Format::check`] reports the rest.
    pub(super) fn read(id: &str, document: &Arc<Document>, is_builtin: bool) -> Self {
        let root = document.value();
        let child_schemas = root["validation"]["child_schemas"].as_array().into_iter().flatten();
        Self {
            id: id.to_owned(),
            document: Arc::clone(document),
            is_builtin,
            config_schema: root.get("config_schema").cloned().map(LazySchema::new),
            expose: root["expose"] != false,
            aliases: Vec::deserialize(&root["aliases"]).unwrap_or_default(),
            annotations: Annotations::deserialize(&root["annotations"]).unwrap_or_default(),
            child_schemas: child_schemas
                .map(|entry| (entry["match"].clone(), LazySchema::new(entry["schema"].clone())))
                .collect(),
        }
    }

    pub(crate) fn label(&self) -> &str {
        self.document.label()
    }

    pub(crate) fn origin(&self, pointer: &str) -> Origin<'_> {
        Origin { link: self, line: self.document.line(pointer) }
    }

    pub(super) fn description(&self) -> Option<&str> {
        self.document.value()["description"].as_str()
    }

    pub(super) fn config(&self) -> &Value {
        &self.document.value()["config"]
    }

    /// The id of what it inherits from, and the pointer of the key that names it.
    pub(super) fn executor(&self) -> (&str, &'static str) {
        let root = self.document.value();
        let key = if root.get("executor").is_some() { "/executor" } else { "/executor_id" };
        let path = root.pointer(key).and_then(Value::as_str).unwrap_or_default();
        (path.rsplit('/').next().unwrap_or(path), key)
    }

    /// How `child` breaks the first of this manifest's child schemas that it matches.
    pub(super) fn check_child(&self, child: &Self) -> Vec<Mistake> {
        if self.child_schemas.is_empty() {
            return Vec::new();
        }
        // Rules in this format name a child's keys both directly and under `manifest`.
        let mut seen = child.document.value().clone();
        if let Some(keys) = seen.as_object_mut() {
            keys.insert("tool_id".into(), child.id.as_str().into());
            keys.insert("manifest".into(), keys.clone().into());
        }
        let matches = |wanted: &Value| {
            let found = |path: &str| path.split('.').fold(&seen, |value, key| &value[key]);
            wanted.as_object().into_iter().flatten().all(|(path, value)| found(path) == value)
        };
        let rule = format!("a rule in `validation.child_schemas` of `{}`", self.label());
        let Some((_, schema)) = self.child_schemas.iter().find(|(wanted, _)| matches(wanted))
        else {
            return vec![child.document.mistake(child.executor().1, format!("must match {rule}"))];
        };
        let violations = schema.get().into_iter().flat_map(|schema| schema.check(&seen));
        violations
            .map(|violation| {
                let inner =
                    violation.pointer.strip_prefix("/manifest").filter(|it| it.starts_with('/'));
                let mistake =
                    child.document.mistake(inner.unwrap_or(&violation.pointer), violation.problem);
                mistake.help(format!("this is {rule}"))
            })
            .collect()
    }
}

/// The rules that a manifest must keep, whatever it inherits from.
pub(super) struct Format(LazySchema);

impl Format {
    pub(super) fn new() -> Self {
        let schema = serde_json::from_str(include_str!("manifest.schema.json"));
        Self(LazySchema::new(schema.unwrap_or_default()))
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
            mistakes.extend(self.check_other_keys(document));
        }
        mistakes
    }

    /// Keys of other programs are accepted, so a misspelling of one of ours can only be a warning.
    fn check_other_keys(&self, document: &Document) -> Vec<Mistake> {
        let keys = |map| Value::as_object(map).into_iter().flatten().map(|(key, _)| key.as_str());
        let known = &self.0.source["properties"];
        let others = keys(document.value()).filter(|key| known.get(key).is_none());
        let warnings = others.filter_map(|key| {
            let ignored = document.key_mistake(&pointer("", key), "has no effect").warning();
            if WITHOUT_EFFECT.contains(&key) {
                return Some(ignored);
            }
            if INSIDE_CONFIG.contains(&key) {
                return Some(ignored.help("move it under `config`"));
            }
            Some(ignored.help(misspelling(key, keys(known))?))
        });
        let inside = keys(&document.value()["config"]).filter(|key| BESIDE_CONFIG.contains(key));
        let misplaced = inside.map(|key| {
            let ignored = document.key_mistake(&pointer("/config", key), "has no effect here");
            ignored.help("move it out of `config`, to the top level").warning()
        });
        warnings.chain(misplaced).collect()
    }
}

fn check_id(manifest: &Manifest) -> Option<Mistake> {
    (manifest.expose && !is_tool_name(&manifest.id)).then(|| {
        let problem = format!("clients do not accept `{}` as a tool's name", manifest.id);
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
            config_file::did_you_mean(name, TYPES).into_iter().fold(mistake, Mistake::help)
        }
        _ => document.mistake(&at, error.to_string()),
    }
}
