//! One link of a chain, as its file declares it.

use std::sync::Arc;

use config_file::{Document, Mistake, pointer};
use serde::Deserialize;
use serde_json::Value;

use super::chain::{LazySchema, Origin};
use crate::Annotations;

/// The config keys whose values leave as text, whatever their type.
const SENT_AS_TEXT: [&str; 5] = ["args", "auth", "env", "headers", "query"];

pub(crate) struct Manifest {
    pub(crate) id: String,
    pub(crate) document: Arc<Document>,
    pub(crate) is_builtin: bool,
    config: Value,
    pub(crate) config_schema: Option<LazySchema>,
    pub(super) expose: bool,
    pub(super) aliases: Vec<String>,
    pub(super) annotations: Annotations,
    /// Each entry of `validation.child_schemas`: its `match`, and its `schema`.
    pub(super) child_schemas: Vec<(Value, LazySchema)>,
}

impl Manifest {
    /// Takes what is well formed. [`Format::check`](super::format::Format::check) reports the rest.
    pub(super) fn read(id: &str, document: &Arc<Document>, is_builtin: bool) -> Self {
        let root = document.value();
        let child_schemas = root["validation"]["child_schemas"].as_array().into_iter().flatten();
        Self {
            id: id.to_owned(),
            document: Arc::clone(document),
            is_builtin,
            config: as_typed(document),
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

    pub(crate) fn has_alias(&self, name: &str) -> bool {
        self.aliases.iter().any(|alias| alias == name)
    }

    pub(crate) fn declares(&self, name: &str) -> bool {
        self.parameter_names().any(|it| it == name)
    }

    /// The names in its `parameters`.
    pub(super) fn parameter_names(&self) -> impl Iterator<Item = &str> {
        let all = self.document.value()["parameters"].as_array().into_iter().flatten();
        all.filter_map(|it| it["name"].as_str())
    }

    /// Whether its `input_schema` takes only the arguments that it lists.
    pub(super) fn is_closed(&self) -> bool {
        self.document.value()["input_schema"]["additionalProperties"] == false
    }

    pub(crate) fn origin(&self, pointer: &str) -> Origin<'_> {
        Origin { link: self, line: self.document.line(pointer) }
    }

    pub(super) fn description(&self) -> Option<&str> {
        self.document.value()["description"].as_str()
    }

    pub(super) fn config(&self) -> &Value {
        &self.config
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

/// The file's config, in which a number that leaves as text keeps its spelling: `1.10` is not `1.1`.
fn as_typed(document: &Document) -> Value {
    let mut config = document.value()["config"].clone();
    for section in SENT_AS_TEXT {
        let values: Vec<(String, &mut Value)> = match config.get_mut(section) {
            Some(Value::Array(items)) => (0..).map(|it: usize| it.to_string()).zip(items).collect(),
            Some(Value::Object(map)) => map.iter_mut().map(|(key, it)| (key.clone(), it)).collect(),
            _ => continue,
        };
        for (key, value) in values {
            if let Some(typed) =
                document.respelt_number(&pointer(&pointer("/config", section), &key))
            {
                *value = typed.into();
            }
        }
    }
    config
}
