//! Requests that are turned away before MCP sees them.

use axum::Json;
use axum::http::header::{ALLOW, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use rmcp::ErrorData;
use serde_json::json;

/// True of every refusal. An earlier request under the same key may still have paid.
const NOTHING_RAN: &str = "This request was not run; if you repeat it, keep its idempotency key.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("The server does not answer to this `Host`. The operator can allow it")]
    Host,
    #[error("The server takes no requests from this `Origin`. The operator can allow it")]
    Origin,
    #[error("Send one `Authorization: Bearer` header, with a token from the operator")]
    NoToken,
    #[error("The token is unknown, revoked or not an agent's. Ask the operator for a new one")]
    UnknownToken,
    #[error("The access token {0}. Sign in again, or ask the operator")]
    BadAccessToken(&'static str),
    #[error("The access token lacks a scope that this server needs. Sign in again")]
    Scope,
    #[error("The server cannot check tokens just now. Try again with the same token")]
    CannotAuthenticate,
    #[error("This agent has no such MCP session. Initialize again")]
    UnknownSession,
    #[error("Send messages with POST")]
    Method,
    #[error("A stream needs `Accept: text/event-stream`")]
    NotAcceptable,
    #[error("The request is larger than {bytes} bytes")]
    TooLarge { bytes: usize },
    #[error(transparent)]
    Crowded(#[from] crate::crowding::Crowded),
    #[error("The request did not arrive whole and in time")]
    Incomplete,
    #[error("This agent has {limit} {what} open, which is the most. Wait for one to end")]
    AgentBusy { what: &'static str, limit: usize },
    #[error("The server has {limit} {what} open, which is the most. Try again")]
    ServerBusy { what: &'static str, limit: usize },
    #[error("The server is stopping. Try again")]
    Stopping,
}

impl Refusal {
    fn status(self) -> StatusCode {
        match self {
            Self::Host | Self::Origin | Self::Scope => StatusCode::FORBIDDEN,
            Self::NoToken | Self::UnknownToken | Self::BadAccessToken(_) => {
                StatusCode::UNAUTHORIZED
            }
            Self::UnknownSession => StatusCode::NOT_FOUND,
            Self::Method => StatusCode::METHOD_NOT_ALLOWED,
            Self::NotAcceptable => StatusCode::NOT_ACCEPTABLE,
            Self::TooLarge { .. } | Self::Crowded(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Incomplete => StatusCode::REQUEST_TIMEOUT,
            Self::AgentBusy { .. } => StatusCode::TOO_MANY_REQUESTS,
            Self::CannotAuthenticate | Self::ServerBusy { .. } | Self::Stopping => {
                StatusCode::SERVICE_UNAVAILABLE
            }
        }
    }

    fn header(self) -> Option<(HeaderName, &'static str)> {
        match self {
            Self::NoToken => Some((WWW_AUTHENTICATE, "Bearer")),
            Self::Scope => Some((WWW_AUTHENTICATE, r#"Bearer error="insufficient_scope""#)),
            Self::UnknownToken | Self::BadAccessToken(_) => {
                Some((WWW_AUTHENTICATE, r#"Bearer error="invalid_token""#))
            }
            Self::Method => Some((ALLOW, "GET, POST")),
            Self::AgentBusy { .. } => Some((RETRY_AFTER, "1")),
            _ => self.status().is_server_error().then_some((RETRY_AFTER, "1")),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let message = format!("{self}. {NOTHING_RAN}");
        // A proxy's error may have the same status, after a request that did run.
        let data = Some(json!({"ran": false}));
        let error = if self.status().is_server_error() {
            ErrorData::internal_error(message, data)
        } else {
            ErrorData::invalid_request(message, data)
        };
        // rmcp would leave the id out, and the Python client then discards the message.
        let body = json!({"jsonrpc": "2.0", "id": null, "error": error});
        let header = self.header().map(|header| [header]);
        (self.status(), header, Json(body)).into_response()
    }
}
