//! One thing that is wrong in a file.

use std::fmt;

use serde_json::Value;

use crate::outline::Place;

/// One thing that is wrong in a file. A [`Document`](crate::Document) makes them.
#[derive(Clone, Debug, PartialEq)]
pub struct Mistake {
    pub(crate) place: Place,
    pub(crate) value: Value,
    field: String,
    problem: String,
    help: Option<String>,
    warning: bool,
}

impl Mistake {
    pub(crate) fn at(place: Place, problem: impl Into<String>) -> Self {
        let (field, problem) = (String::new(), problem.into());
        Self { place, value: Value::Null, field, problem, help: None, warning: false }
    }

    pub(crate) fn about(self, field: String, value: Value) -> Self {
        Self { field, value, ..self }
    }

    /// Adds advice on how to put it right.
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Adds advice if there is any, such as that of [`did_you_mean`](crate::did_you_mean).
    #[must_use]
    pub fn help_if_any(self, help: Option<String>) -> Self {
        Self { help: help.or(self.help), ..self }
    }

    /// Makes it a warning, which does not stop the file from being used.
    #[must_use]
    pub fn warning(self) -> Self {
        Self { warning: true, ..self }
    }

    /// Whether the file can be used in spite of it.
    pub fn is_warning(&self) -> bool {
        self.warning
    }

    /// The dotted name of the value, such as `limits[0].max`. Empty for a mistake of syntax.
    pub fn field(&self) -> &str {
        &self.field
    }

    /// What is wrong, such as `must be >= 1`.
    pub fn problem(&self) -> &str {
        &self.problem
    }

    /// The advice given with [`help`](Self::help).
    pub fn help_text(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// The value that is wrong. Null if it is missing.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// Its line, from 1.
    pub fn line(&self) -> u32 {
        self.place.line
    }

    /// Its column in characters, from 1.
    pub fn column(&self) -> u32 {
        self.place.column
    }
}

/// The field and the problem, on one line.
impl fmt::Display for Mistake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.field.is_empty() {
            write!(formatter, "`{}`: ", errors_core::printable(&self.field))?;
        }
        write!(formatter, "{}", errors_core::printable(&self.problem))
    }
}
