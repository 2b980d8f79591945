//! JSON Schemas, and the ways in which a value breaks one.

use std::collections::HashSet;
use std::sync::Arc;

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use crate::{SuggestionBudget, did_you_mean, field_name, pointer, wording};

/// A compiled JSON Schema. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Schema(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    source: Value,
    validator: Validator,
}

/// Why a value is not a usable JSON Schema.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a valid JSON Schema: {problem}")]
#[non_exhaustive]
pub struct SchemaError {
    /// The place in the schema.
    pub pointer: String,
    /// What is wrong there.
    pub problem: String,
}

/// One way in which a value breaks a [`Schema`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Violation {
    /// The place in the value. For a missing key, the place where it belongs.
    pub pointer: String,
    /// The same place as a dotted name.
    pub field: String,
    /// What is wrong, briefly: `required`, `must be >= 1`, `unknown key`.
    pub problem: String,
    /// How to put it right, where that is not plain from the problem.
    pub help: Option<String>,
    /// What is there. Null if it is missing.
    pub value: Value,
    /// Whether the key is at fault, and not its value.
    pub in_key: bool,
}

impl Schema {
    /// Compiles `schema`. A `$ref` to anything outside it is an error: nothing is fetched.
    pub fn compile(schema: &Value) -> Result<Self, SchemaError> {
        let validator = jsonschema::options().offline().build(schema).map_err(|error| {
            let pointer = error.instance_path().to_string();
            SchemaError { pointer, problem: wording::problem(&error) }
        })?;
        Ok(Self(Arc::new(Compiled { source: schema.clone(), validator })))
    }

    /// Whether `value` fits.
    pub fn accepts(&self, value: &Value) -> bool {
        self.0.validator.is_valid(value)
    }

    pub(crate) fn errors<'a>(
        &'a self,
        value: &'a Value,
    ) -> impl Iterator<Item = ValidationError<'a>> {
        self.0.validator.iter_errors(value)
    }

    /// Every way in which `value` does not fit.
    pub fn check(&self, value: &Value) -> Vec<Violation> {
        let mut found = Findings {
            schema: &self.0.source,
            root: value,
            violations: Vec::new(),
            suggestions: SuggestionBudget::default(),
        };
        if !self.accepts(value) {
            self.errors(value).for_each(|error| found.add(&error));
        }
        let mut seen = HashSet::new();
        found.violations.retain(|it| seen.insert((it.pointer.clone(), it.problem.clone())));
        found.violations
    }
}

struct Findings<'a> {
    schema: &'a Value,
    root: &'a Value,
    violations: Vec<Violation>,
    suggestions: SuggestionBudget,
}

impl Findings<'_> {
    fn add(&mut self, error: &ValidationError<'_>) {
        let here = error.instance_path().as_str();
        match error.kind() {
            Kind::Required { property } => {
                let missing = pointer(here, property.as_str().unwrap_or_default());
                self.push(missing, "required".into(), None, false);
            }
            Kind::AdditionalProperties { unexpected }
            | Kind::UnevaluatedProperties { unexpected } => self.unknown_keys(error, unexpected),
            // How jsonschema reports the keys of an object that may have none.
            Kind::FalseSchema if forbids_every_key(error) => {
                let keys = self.root.pointer(here).and_then(Value::as_object);
                self.unknown_keys(error, keys.into_iter().flat_map(|map| map.keys()));
            }
            Kind::PropertyNames { error: inner } => {
                let key = pointer(here, inner.instance().as_str().unwrap_or_default());
                self.push(key, format!("the key {}", wording::problem(inner)), None, true);
            }
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
                // Where only one alternative has the value's type, it is the one that was meant.
                let mut meant = context.iter().filter(|it| wording::wrong_type(it, here).is_none());
                match (meant.next(), meant.next()) {
                    (Some(errors), None) => errors.iter().for_each(|error| self.add(error)),
                    _ => self.push(here.into(), wording::problem(error), None, false),
                }
            }
            _ => self.push(here.into(), wording::problem(error), wording::help(error), false),
        }
    }

    fn unknown_keys<'k>(
        &mut self,
        error: &ValidationError<'_>,
        keys: impl IntoIterator<Item = &'k String>,
    ) {
        let parent = error.schema_path().as_str().rsplit_once('/').unwrap_or_default().0;
        let known = self.schema.pointer(&pointer(parent, "properties")).and_then(Value::as_object);
        for key in keys {
            let known =
                self.suggestions.of(known.into_iter().flatten().map(|(key, _)| key.as_str()));
            let help = did_you_mean(key, known.iter().copied()).or_else(|| {
                (!known.is_empty()).then(|| format!("expected one of `{}`", known.join("`, `")))
            });
            let place = pointer(error.instance_path().as_str(), key);
            self.push(place, "unknown key".into(), help, true);
        }
    }

    fn push(&mut self, pointer: String, problem: String, help: Option<String>, in_key: bool) {
        let field = field_name(self.root, &pointer);
        let value = self.root.pointer(&pointer).cloned().unwrap_or_default();
        self.violations.push(Violation { pointer, field, problem, help, value, in_key });
    }
}

fn forbids_every_key(error: &ValidationError<'_>) -> bool {
    error.schema_path().as_str().ends_with("/additionalProperties")
}
