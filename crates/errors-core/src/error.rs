//! The error object and the ways to fill it in.

use std::any::Any;
use std::error::Error;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Category, ErrorCode, FailedToolContext, ValidationError};
use crate::{ConfigValidationError, printable};
use std::fmt;

/// A failed call. Its fields are those of [`ErrorObject`], reached with a dot: `error.code`.
///
/// It is boxed, so a `Result` that holds it stays small.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ToolChainError(Box<ErrorObject>);

/// The fields of a [`ToolChainError`], as an agent receives them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ErrorObject {
    /// What went wrong, as a name that never changes.
    pub code: ErrorCode,
    /// What went wrong, in one line.
    pub message: String,
    /// The facts behind the message. The code's [`Explanation`](crate::Explanation) lists them.
    #[serde(default)]
    pub details: Map<String, Value>,
    /// Whether repeating the call, or making the one in `next`, is safe and may succeed.
    pub retryable: bool,
    /// The family of the failure.
    pub category: Category,
    /// Whether anything changed outside.
    pub effect: Effect,
    /// What the caller should do about it.
    pub hint: String,
    /// The call to make next, ready to use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<NextCall>,
    /// Tool ids, from the called tool down to the primitive or as far as the chain resolved.
    #[serde(default)]
    pub chain: Vec<String>,
    /// The link that failed and the file that decided it.
    #[serde(default)]
    pub failed_at: FailedToolContext,
    /// What lay beneath.
    #[serde(default)]
    pub cause: Option<Cause>,
    /// Finds the full story in the operator's log.
    #[serde(default)]
    pub request_id: Option<String>,
    /// For the operator's log alone: it may name paths and other things an agent must not see.
    #[serde(skip)]
    source: Option<Arc<dyn Error + Send + Sync>>,
    #[serde(skip)]
    extensions: Vec<Arc<dyn Any + Send + Sync>>,
}

/// Whether a failed call changed anything outside, network fees aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::exhaustive_enums, reason = "whoever decides on a retry must handle each case")]
pub enum Effect {
    /// Nothing changed, and nothing will.
    None,
    /// Money may have moved, or a request that is not idempotent may have been acted on.
    Unknown,
    /// It did happen.
    Applied,
}

impl Effect {
    /// As it is written on the wire: `unknown`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Unknown => "unknown",
            Self::Applied => "applied",
        }
    }
}

struct HttpStatus(u16);

/// An [extension](ToolChainError::with_extension) that tells the operator more than the code's
/// [`Explanation`](crate::Explanation) does. An error's hint is written for an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fix {
    /// The hint suits the operator too.
    Hint,
    /// A later release wrote what could not be read.
    Upgrade,
    /// The operator does this.
    Text(&'static str),
}

/// The failure beneath a [`ToolChainError`], in words that an agent may see.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    /// A catalogue code, or a finer name such as `CYCLE`.
    pub code: String,
    /// One line.
    pub message: String,
}

/// A tool call that is ready to make.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NextCall {
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub arguments: Value,
}

impl NextCall {
    /// A call of `tool` with `arguments`.
    pub fn new(tool: impl Into<String>, arguments: Value) -> Self {
        Self { tool: tool.into(), arguments }
    }
}

impl ToolChainError {
    /// An error with the category, retry advice and hint that the catalogue gives `code`.
    ///
    /// Its effect is [`Effect::None`], unless the code itself says otherwise.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        let explanation = code.explain();
        Self(Box::new(ErrorObject {
            code,
            message: message.into(),
            details: Map::new(),
            retryable: explanation.retryable,
            category: explanation.category,
            effect: match code {
                ErrorCode::PaymentOutcomeUnknown => Effect::Unknown,
                ErrorCode::PaymentNotDelivered => Effect::Applied,
                _ => Effect::None,
            },
            hint: explanation.action.to_owned(),
            next: None,
            chain: Vec::new(),
            failed_at: FailedToolContext::default(),
            cause: None,
            request_id: None,
            source: None,
            extensions: Vec::new(),
        }))
    }

    /// An `INVALID_INPUT` that lists every bad argument, in its message too.
    pub fn invalid_input(problems: Vec<ValidationError>) -> Self {
        let message = format!("Invalid arguments: {}", ValidationError::summary(&problems));
        Self::new(ErrorCode::InvalidInput, message).with_validation_errors(problems)
    }

    /// Adds one fact to `details`.
    #[must_use]
    pub fn with_detail(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.details.insert(key.into(), value.into());
        self
    }

    /// Replaces the catalogue's hint with one for this very case.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = hint.into();
        self
    }

    /// Replaces the catalogue's `retryable` alone. [`with_advice`](Self::with_advice) keeps the hint in step.
    #[must_use]
    pub fn with_retryable(mut self, retryable: bool) -> Self {
        self.retryable = retryable;
        self
    }

    /// Says that a server answered with this HTTP status: to the agent in `details.status_code`, and
    /// to the engine, whose circuit breakers count only 5xx.
    #[must_use]
    pub fn with_http_status(self, status: u16) -> Self {
        self.with_detail("status_code", status).with_extension(HttpStatus(status))
    }

    /// The status that was [given](Self::with_http_status) in this process.
    pub fn http_status(&self) -> Option<u16> {
        self.extension().map(|HttpStatus(status)| *status)
    }

    /// Replaces the catalogue's category.
    #[must_use]
    pub fn with_category(mut self, category: Category) -> Self {
        self.category = category;
        self
    }

    /// Says whether anything changed outside.
    #[must_use]
    pub fn with_effect(mut self, effect: Effect) -> Self {
        self.effect = effect;
        self
    }

    /// Offers the call to make next.
    #[must_use]
    pub fn with_next(mut self, next: NextCall) -> Self {
        self.next = Some(next);
        self
    }

    /// Sets the chain of tool ids, the called tool first.
    #[must_use]
    pub fn with_chain(mut self, chain: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.chain = chain.into_iter().map(Into::into).collect();
        self
    }

    /// Sets the link that failed, replacing any file and validation errors given before.
    #[must_use]
    pub fn with_failed_at(mut self, failed_at: FailedToolContext) -> Self {
        self.failed_at = failed_at;
        self
    }

    /// Names the file, and if known the line, whose content decided the failure.
    #[must_use]
    pub fn in_file(mut self, config_path: impl Into<String>, line: Option<u32>) -> Self {
        self.failed_at.config_path = Some(config_path.into());
        self.failed_at.line = line;
        self
    }

    /// Adds to `failed_at.validation_errors`.
    #[must_use]
    pub fn with_validation_errors(
        mut self,
        problems: impl IntoIterator<Item = ValidationError>,
    ) -> Self {
        self.failed_at.validation_errors.extend(problems);
        self
    }

    /// Says what lay beneath, in words that an agent may see.
    #[must_use]
    pub fn with_cause(mut self, code: impl ToString, message: impl Into<String>) -> Self {
        self.cause = Some(Cause { code: code.to_string(), message: message.into() });
        self
    }

    /// Keeps the underlying error for the operator's log. It is never serialized.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        self.0.source = Some(Arc::from(source.into()));
        self
    }

    /// Attaches a typed value for code to decide by, as `details` are for the agent to read. It
    /// stays in this process.
    #[doc(hidden)]
    #[must_use]
    pub fn with_extension(mut self, value: impl Any + Send + Sync) -> Self {
        self.0.extensions.push(Arc::new(value));
        self
    }

    /// The last value of this type that was [attached](Self::with_extension).
    #[doc(hidden)]
    pub fn extension<T: Any>(&self) -> Option<&T> {
        self.0.extensions.iter().rev().find_map(|value| value.downcast_ref())
    }

    /// The cause and every source beneath it, on one line, for the operator's log.
    pub fn full_cause(&self) -> Option<String> {
        let cause = self.cause.iter().map(|cause| format!("[{}] {}", cause.code, cause.message));
        let sources = std::iter::successors(self.source(), |&error| error.source());
        let steps: Vec<String> = cause.chain(sources.map(ToString::to_string)).collect();
        (!steps.is_empty()).then(|| crate::printable(&steps.join(": ")).into_owned())
    }
}

impl Deref for ToolChainError {
    type Target = ErrorObject;

    fn deref(&self) -> &ErrorObject {
        &self.0
    }
}

impl DerefMut for ToolChainError {
    fn deref_mut(&mut self) -> &mut ErrorObject {
        &mut self.0
    }
}

impl Error for ToolChainError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source.as_deref().map(|source| source as &dyn Error)
    }
}

/// Two errors are equal when an agent could not tell them apart.
impl PartialEq for ToolChainError {
    fn eq(&self, other: &Self) -> bool {
        serde_json::to_value(self).ok() == serde_json::to_value(other).ok()
    }
}

/// `[CODE] message`, then the failed tool, the file, each validation error and the cause on
/// indented lines. The alternate form (`{:#}`) adds the hint.
impl fmt::Display for ToolChainError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = &self.failed_at;
        write!(f, "[{}] {}", self.code, printable(&self.message))?;
        if let Some(tool) = &at.tool_id {
            write!(f, "\n  Failed at: {}", printable(tool))?;
        }
        if let Some(path) = &at.config_path {
            write!(f, "\n  Config: {}", printable(path))?;
            if let Some(line) = at.line {
                write!(f, ":{line}")?;
            }
        }
        for problem in &at.validation_errors {
            write!(f, "\n  - {problem}")?;
        }
        if let Some(cause) = &self.cause {
            write!(f, "\n  Cause: [{}] {}", printable(&cause.code), printable(&cause.message))?;
        }
        if f.alternate() {
            write!(f, "\n  Hint: {}", printable(&self.hint))?;
        }
        Ok(())
    }
}

impl From<ConfigValidationError> for ToolChainError {
    fn from(invalid: ConfigValidationError) -> Self {
        Self::new(ErrorCode::ConfigValidationError, invalid.to_string()).with_failed_at(
            FailedToolContext {
                config_path: invalid.config_path,
                validation_errors: invalid.errors,
                ..FailedToolContext::new(invalid.tool_id)
            },
        )
    }
}

impl From<ValidationError> for ToolChainError {
    fn from(problem: ValidationError) -> Self {
        Self::invalid_input(vec![problem])
    }
}

#[cfg(test)]
mod tests;
