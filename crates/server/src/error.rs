//! Why serving ended badly.

use std::error::Error;

use errors_core::{Effect, ErrorCode, ToolChainError};

/// Why a [`Server`](crate::Server) did not end cleanly. A client that leaves is not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// The connection failed in a way that it cannot recover from.
    #[error("The connection to the MCP client failed")]
    Connection(#[source] Box<dyn Error + Send + Sync>),
    /// The time for calls to finish ran out.
    #[error("The server stopped while calls were still running")]
    Unfinished,
}

impl From<ServeError> for ToolChainError {
    fn from(error: ServeError) -> Self {
        let converted = Self::new(ErrorCode::InternalError, error.to_string());
        match error {
            ServeError::Connection(source) => converted.with_source(source),
            ServeError::Unfinished => converted.with_effect(Effect::Unknown).with_hint(
                "Start the server again, and repeat each unanswered call with its idempotency key.",
            ),
        }
    }
}
