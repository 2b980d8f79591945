//! An error, with whether the work may be done again unasked.

use errors_core::{Effect, ToolChainError};
use serde_json::{Value, json};

/// A failed attempt.
///
/// Made from an error, it may be repeated if the error is retryable and had no effect.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub(crate) error: ToolChainError,
    pub(crate) may_repeat: bool,
}

impl Failure {
    /// A failure of work that does no more twice than once, so that it may be repeated even if its
    /// effect is unknown. It is still not handed to a fallback then.
    pub fn of_idempotent(error: ToolChainError) -> Self {
        Self { may_repeat: error.retryable && error.effect != Effect::Applied, error }
    }

    /// Forbids repeating it or handing it to a fallback, whatever the error tells its own caller.
    #[must_use]
    pub fn unless(self, is_unsafe: bool) -> Self {
        Self { may_repeat: self.may_repeat && !is_unsafe, ..self }
    }

    /// An alternative that could not even be started, so that the next one may be.
    pub fn skipped(error: ToolChainError) -> Self {
        Self { may_repeat: error.effect == Effect::None, error }
    }

    /// Whether the work may be done again or, if it had no effect, by another.
    pub fn may_repeat(&self) -> bool {
        self.may_repeat
    }

    /// What went wrong.
    pub fn error(&self) -> &ToolChainError {
        &self.error
    }

    /// The entry for this failure in a list of what was tried.
    pub(crate) fn record(&self, key: &str, which: impl Into<Value>) -> Value {
        json!({key: which.into(), "code": self.error.code, "message": self.error.message})
    }
}

impl From<ToolChainError> for Failure {
    fn from(error: ToolChainError) -> Self {
        Self { may_repeat: error.retryable && error.effect == Effect::None, error }
    }
}

impl From<Failure> for ToolChainError {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}
