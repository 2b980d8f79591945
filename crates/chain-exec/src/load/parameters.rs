//! A tool's arguments, declared as `parameters` or as an `input_schema`.

use std::collections::HashSet;
use std::sync::Arc;

use config_file::{Document, Mistake, Schema, pointer};
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::Manifest;
use super::format::schema_mistake;
use crate::value::spread;

/// The keywords that apply only to some types, with those types.
const TYPED_KEYWORDS: [(&[&str], &[&str]); 3] = [
    (
        &["exclusiveMaximum", "exclusiveMinimum", "maximum", "minimum", "multipleOf"],
        &["integer", "number"],
    ),
    (&["maxLength", "minLength", "pattern"], &["string"]),
    (&["items", "maxItems", "minItems"], &["array"]),
];

/// The merged parameters of a chain.
#[derive(Default)]
pub(crate) struct Parameters {
    pub(crate) by_name: IndexMap<String, Parameter>,
    /// The rest of each `input_schema`: definitions, and rules that span several arguments.
    rules: Map<String, Value>,
}

pub(crate) struct Parameter {
    /// The nearest link that declares it.
    pub(crate) link: Arc<Manifest>,
    /// Its place in that link's file.
    pub(crate) pointer: String,
    keywords: Map<String, Value>,
    required: bool,
}

impl Parameter {
    pub(crate) fn default(&self) -> Option<&Value> {
        self.keywords.get("default").filter(|default| !default.is_null())
    }

    pub(crate) fn is_text(&self) -> bool {
        self.keywords.get("type").is_some_and(|it| it == "string")
    }

    /// The first of its `examples`.
    pub(crate) fn example(&self) -> Option<&Value> {
        self.keywords.get("examples")?.get(0)
    }

    pub(crate) fn is_required(&self) -> bool {
        self.required && self.default().is_none()
    }

    /// Its keywords that no value of its type is checked against, such as `maximum` on a string.
    pub(super) fn idle_keywords(&self) -> Vec<&'static str> {
        self.keywords
            .get("type")
            .map(|types| idle_keywords(&self.keywords, types))
            .unwrap_or_default()
    }

    /// Whether null is a value for it, and not a way to leave it out.
    pub(crate) fn takes_null(&self) -> bool {
        let types = self.keywords.get("type").and_then(Value::as_array);
        self.is_required() && types.is_some_and(|types| types.iter().any(|name| name == "null"))
    }
}

impl Parameters {
    /// Lays the declarations of `link` over those it inherits, keyword by keyword.
    pub(super) fn extend(&mut self, link: &Arc<Manifest>) {
        let root = link.document.value();
        self.rules.extend(root["input_schema"].as_object().cloned().unwrap_or_default());
        for Declared { name, pointer, keywords: own, required } in declarations(root) {
            let retyped = |old: &Parameter| {
                own.get("type").zip(old.keywords.get("type")).is_some_and(|(new, old)| new != old)
            };
            let inherited = self.by_name.get(name);
            let kept = inherited.filter(|old| !retyped(old));
            let mut keywords = kept.map(|old| old.keywords.clone()).unwrap_or_default();
            if required == Some(true) {
                keywords.shift_remove("default");
            }
            keywords.extend(own);
            let required = required.or(inherited.map(|old| old.required)).unwrap_or(false);
            let parameter = Parameter { link: Arc::clone(link), pointer, keywords, required };
            self.by_name.insert(name.to_owned(), parameter);
        }
    }

    /// Takes over the declaration of `name` in `link`, unless it has one of its own.
    pub(super) fn adopt(&mut self, link: &Arc<Manifest>, name: &str) {
        let mut theirs = Self::default();
        theirs.extend(link);
        if let Some(parameter) = theirs.by_name.shift_remove(name) {
            self.by_name.entry(name.to_owned()).or_insert(parameter);
        }
    }

    /// The JSON Schema of a call's arguments.
    pub(super) fn schema(&self) -> Value {
        let all = || self.by_name.iter().map(|(name, parameter)| (name.as_str(), parameter));
        let required: Vec<_> = all().filter(|(_, it)| it.is_required()).map(|it| it.0).collect();
        let mut schema = Value::Object(self.rules.clone());
        schema["type"] = json!("object");
        schema["properties"] = all().map(|(name, it)| (name, it.keywords.clone())).collect();
        schema["required"] = json!(required);
        schema["additionalProperties"] = json!(false);
        schema
    }
}

/// Those of `keywords` that no value of these `types` is checked against.
pub(super) fn idle_keywords(keywords: &Map<String, Value>, types: &Value) -> Vec<&'static str> {
    let applies = |to: &[&str]| to.iter().any(|name| spread(types).contains(&json!(name)));
    let idle = TYPED_KEYWORDS.iter().filter(|(_, to)| !applies(to));
    idle.flat_map(|(names, _)| *names).copied().filter(|it| keywords.contains_key(*it)).collect()
}

/// A parameter as one file declares it.
struct Declared<'a> {
    name: &'a str,
    pointer: String,
    keywords: Map<String, Value>,
    required: Option<bool>,
}

fn declarations(root: &Value) -> Vec<Declared<'_>> {
    let listed = root["parameters"].as_array().into_iter().flatten().enumerate();
    let listed = listed.filter_map(|(index, entry)| {
        let (name, required) = (entry["name"].as_str()?, entry["required"].as_bool());
        let mut keywords = entry.as_object()?.clone();
        // A list under `required` is JSON Schema's keyword, about the keys of an object.
        keywords.retain(|key, value| key != "name" && (key != "required" || value.is_array()));
        Some(Declared { name, pointer: format!("/parameters/{index}"), keywords, required })
    });
    let schema = &root["input_schema"];
    let properties = schema["properties"].as_object().into_iter().flatten();
    let properties = properties.filter(|(_, it)| **it != false).map(|(name, keywords)| Declared {
        name,
        pointer: pointer("/input_schema/properties", name),
        keywords: keywords.as_object().cloned().unwrap_or_default(),
        required: schema["required"].as_array().map(|names| names.iter().any(|it| it == name)),
    });
    listed.chain(properties).collect()
}

/// The mistakes in a file's own declarations.
pub(super) fn check(document: &Document) -> Vec<Mistake> {
    let root = document.value();
    let mut mistakes = Vec::new();
    if root["input_schema"].is_object() {
        check_input_schema(document, &mut mistakes);
    }
    let mut seen = HashSet::new();
    let declared = declarations(root).into_iter();
    for Declared { name, pointer: at, keywords, .. } in declared {
        if !seen.insert(name) {
            mistakes.push(document.mistake(&at, format!("`{name}` is declared twice")));
        }
        if at.starts_with("/parameters")
            && let Err(error) = Schema::compile(&keywords.into())
        {
            mistakes.push(schema_mistake(document, &at, &error));
        }
    }
    mistakes
}

fn check_input_schema(document: &Document, mistakes: &mut Vec<Mistake>) {
    const AT: &str = "/input_schema";
    let schema = &document.value()["input_schema"];
    if let Err(error) = Schema::compile(schema) {
        mistakes.push(schema_mistake(document, AT, &error));
    }
    let composed = ["$ref", "allOf", "anyOf", "oneOf"].iter().any(|key| schema.get(key).is_some());
    if composed && schema.get("properties").is_none() {
        mistakes.push(document.mistake(AT, "must name each argument under its own `properties`"));
    }
    for (index, name) in schema["required"].as_array().into_iter().flatten().enumerate() {
        if name.as_str().is_some_and(|name| schema["properties"].get(name).is_none()) {
            let at = format!("{AT}/required/{index}");
            mistakes.push(document.mistake(&at, "is not among the `properties`"));
        }
    }
}
