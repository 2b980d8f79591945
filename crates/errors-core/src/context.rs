//! Where in a chain, and in which file, a failure happened.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{excerpt, printable};

/// The link of a chain that failed, and the file whose content decided it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FailedToolContext {
    /// The link's tool id. `None` until the error has passed through a chain.
    pub tool_id: Option<String>,
    /// Relative to the project, or starting with `user:` or `builtin:`.
    pub config_path: Option<String>,
    /// The line in that file, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Every problem that was found, not only the first.
    pub validation_errors: Vec<ValidationError>,
    /// Anything else that the failing link wants to say.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
}

impl FailedToolContext {
    /// A failure at the link `tool_id`.
    pub fn new(tool_id: impl Into<String>) -> Self {
        Self { tool_id: Some(tool_id.into()), ..Self::default() }
    }

    /// Names the file, and if known the line, whose content decided the failure.
    #[must_use]
    pub fn in_file(mut self, config_path: impl Into<String>, line: Option<u32>) -> Self {
        self.config_path = Some(config_path.into());
        self.line = line;
        self
    }

    /// Adds one entry to `metadata`.
    #[must_use]
    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }
}

/// One problem with one field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ValidationError {
    /// A dotted name, such as `amount` or `config.max_tokens`.
    pub field: String,
    /// What was expected, briefly: `required`, `must be >= 1`.
    pub error: String,
    /// What was found. Null if nothing was.
    #[serde(default)]
    pub value: Value,
    /// `path:line`, when another file than the failing one supplied the value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set_at: Option<String>,
}

impl ValidationError {
    /// How much of an offending string is echoed.
    const VALUE_CHARS: usize = 200;
    /// How many problems a one-line summary spells out.
    const SUMMARIZED: usize = 5;

    /// A problem with a field that has no value.
    pub fn new(field: impl Into<String>, error: impl Into<String>) -> Self {
        Self { field: field.into(), error: error.into(), value: Value::Null, set_at: None }
    }

    /// Records what was found. A long value is cut to an excerpt.
    #[must_use]
    pub fn with_value(mut self, value: impl Into<Value>) -> Self {
        let value = value.into();
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let shown = excerpt(&text, Self::VALUE_CHARS);
        self.value = if shown == text { value } else { shown.into() };
        self
    }

    /// Records the `path:line` that supplied the value.
    #[must_use]
    pub fn with_set_at(mut self, place: impl Into<String>) -> Self {
        self.set_at = Some(place.into());
        self
    }

    /// The first few of `problems` on one line, for an error's message.
    pub fn summary(problems: &[Self]) -> String {
        let mut parts: Vec<String> = problems
            .iter()
            .take(Self::SUMMARIZED)
            .map(|problem| format!("`{}` {}", problem.field, problem.error))
            .collect();
        if problems.len() > Self::SUMMARIZED {
            parts.push(format!("and {} more", problems.len() - Self::SUMMARIZED));
        }
        parts.join("; ")
    }
}

impl fmt::Display for ValidationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", printable(&self.field), printable(&self.error))?;
        if !self.value.is_null() {
            write!(f, " (got {})", printable(&self.value.to_string()))?;
        }
        match &self.set_at {
            Some(place) => write!(f, ", set at {}", printable(place)),
            None => Ok(()),
        }
    }
}

impl std::error::Error for ValidationError {}

/// A tool's config breaks its schema. `?` turns it into a `CONFIG_VALIDATION_ERROR`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("The config of `{tool_id}` is not valid: {}", ValidationError::summary(errors))]
#[non_exhaustive]
pub struct ConfigValidationError {
    /// The link whose schema was broken.
    pub tool_id: String,
    /// The file that holds the schema.
    pub config_path: Option<String>,
    /// Every problem.
    pub errors: Vec<ValidationError>,
}

impl ConfigValidationError {
    /// The config of `tool_id` has these problems.
    pub fn new(tool_id: impl Into<String>, errors: Vec<ValidationError>) -> Self {
        Self { tool_id: tool_id.into(), config_path: None, errors }
    }

    /// Names the file that holds the schema.
    #[must_use]
    pub fn in_file(mut self, config_path: impl Into<String>) -> Self {
        self.config_path = Some(config_path.into());
        self
    }
}

#[cfg(test)]
mod tests;
