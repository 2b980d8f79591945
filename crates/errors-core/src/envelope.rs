//! The object that answers every tool call.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Result, ToolChainError};

/// A call's outcome as it goes over the wire: `{success, result | error, timestamp}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    success: bool,
    #[serde(flatten)]
    body: Body,
    timestamp: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Body {
    Result(Value),
    Error(ToolChainError),
}

impl Envelope {
    /// Wraps an outcome. `timestamp` is in Unix milliseconds.
    pub fn new(outcome: Result<Value>, timestamp: i64) -> Self {
        Self {
            success: outcome.is_ok(),
            body: outcome.map_or_else(Body::Error, Body::Result),
            timestamp,
        }
    }

    /// Whether the call succeeded.
    pub fn is_success(&self) -> bool {
        self.success
    }

    /// When the call ended, in Unix milliseconds.
    pub fn timestamp(&self) -> i64 {
        self.timestamp
    }

    /// The outcome, for use with `?`.
    pub fn into_result(self) -> Result<Value> {
        match self.body {
            Body::Result(result) => Ok(result),
            Body::Error(error) => Err(error),
        }
    }
}

/// What serializing gives, without a copy of the result.
impl From<Envelope> for Value {
    fn from(Envelope { success, body, timestamp }: Envelope) -> Self {
        let body = match body {
            Body::Result(result) => ("result", result),
            Body::Error(error) => ("error", serde_json::json!(error)),
        };
        Self::from_iter([("success", success.into()), body, ("timestamp", timestamp.into())])
    }
}

#[cfg(test)]
mod tests;
