//! Reads a YAML file and reports every mistake in it, with line and column.
//!
//! A [`Document`] is a file's values as JSON, together with the place of each. Places are named by
//! JSON pointers. Whoever knows what the file means checks it against a [`Schema`], adds
//! [`Mistake`]s of their own, and gets one [`Report`] that prints like a compiler's output and
//! converts into an [`errors_core::ToolChainError`].
//!
//! ```
//! use config_file::{Document, Schema};
//! use serde_json::json;
//!
//! let schema = Schema::compile(&json!({
//!     "properties": {"workers": {"type": "integer", "minimum": 1}, "timeout": {}},
//!     "additionalProperties": false,
//! }))?;
//! let file = Document::parse("pool.yaml", "workers: 0\ntimout: 5s\n")?;
//!
//! let report = file.report(file.check(&schema));
//! assert_eq!(report.mistakes().len(), 2);
//! assert!(report.to_string().contains("pool.yaml:1:10"));
//! assert!(report.to_string().contains("did you mean `timeout`?"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A byte-order mark, CRLF, comments, anchors and merge keys are read. A duplicate key, a tab as
//! indentation, a second document and a file that is too large, too deep or has too many aliases are
//! refused by name.

mod document;
mod duration;
mod excerpt;
pub mod limits;
mod mistake;
mod normalize;
mod outline;
mod pointer;
mod report;
mod scan;
mod schema;
mod suggestion_budget;
mod syntax;
#[cfg(test)]
mod tests;
mod values;
mod wording;

pub use document::Document;
pub use duration::{DurationError, parse_duration};
pub use mistake::Mistake;
pub use pointer::{field_name, pointer, pointer_keys};
pub use report::{Report, is_shortage, shortage};
pub use schema::{Schema, SchemaError, Violation};
pub use suggestion_budget::SuggestionBudget;
pub use wording::did_you_mean;
