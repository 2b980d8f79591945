//! Why a node gave no usable answer, and what to do about it.

use std::io;
use std::time::Duration;

use errors_core::{Advice, Category, ErrorCode, Fix, ToolChainError, excerpt};
use http::StatusCode;
use serde_json::Value;
use solana_client::client_error::{ClientError, ClientErrorKind};
use solana_client::rpc_request::RpcError;
use solana_sdk::transaction::TransactionError;

use super::Via;
use crate::Misconfigured;
use crate::Network;

const MAX_MESSAGE_CHARS: usize = 300;
/// What to advise when a 429 does not say how long to wait.
const DEFAULT_RETRY_AFTER_SECONDS: u64 = 1;

/// A failure of one request. It holds no URL, and reads on from "RPC endpoint `name`".
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum RequestFailure {
    #[error(transparent)]
    Transport(Transport),
    #[error("is limiting the rate of requests")]
    RateLimited { retry_after: Option<u64> },
    #[error("answered HTTP {}", with_reason(*.0, .1.as_ref()))]
    Http(StatusCode, Option<Reason>),
    #[error("answered error {code}: {message}")]
    Rpc { code: i64, message: String, rejection: Option<TransactionError> },
    #[error("gave a reply that is not Solana JSON-RPC")]
    Malformed,
    #[error("gave a reply of more than {0} bytes")]
    Oversized(usize),
    #[error("is behind the cluster")]
    Lagging,
    #[error("has no receipt for the transaction at present")]
    NoReceipt,
    #[error("serves {found}, but the configured network is {expected}")]
    WrongNetwork { expected: Network, found: Network },
}

/// The JSON-RPC error in the body of an HTTP failure.
#[derive(Debug, Clone)]
pub(crate) struct Reason {
    code: i64,
    message: String,
}

impl Reason {
    pub(super) fn new(code: i64, message: &str) -> Self {
        Self { code, message: excerpt(message, MAX_MESSAGE_CHARS).into_owned() }
    }
}

fn with_reason(status: StatusCode, reason: Option<&Reason>) -> String {
    reason.map_or(status.to_string(), |reason| format!("{status}: {}", reason.message))
}

#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(crate) enum Transport {
    #[error("could not be connected to")]
    Connect,
    #[error("has a host name that did not resolve")]
    Dns,
    #[error("failed the TLS handshake")]
    Tls,
    #[error("did not answer in time")]
    Timeout,
    #[error("closed the connection before it had answered")]
    Reset,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Remedy {
    /// The trouble passes: ask another node now, or this one later.
    Retry,
    /// This node cannot answer, but another may.
    AskAnother,
    /// The request is at fault, and every node would say the same.
    GiveUp,
}

impl RequestFailure {
    pub(super) fn rpc(code: i64, message: &str, rejection: Option<TransactionError>) -> Self {
        match code {
            // Some providers put their rate limit in the body of a 200.
            429 | -32429 => Self::RateLimited { retry_after: None },
            _ => Self::Rpc {
                code,
                message: excerpt(message, MAX_MESSAGE_CHARS).into_owned(),
                rejection,
            },
        }
    }

    pub(crate) fn remedy(&self) -> Remedy {
        match self {
            Self::Transport(_) | Self::RateLimited { .. } | Self::Malformed => Remedy::Retry,
            Self::Lagging | Self::NoReceipt => Remedy::Retry,
            Self::Http(status, _) if status.is_server_error() => Remedy::Retry,
            Self::Http(StatusCode::REQUEST_TIMEOUT, _) => Remedy::Retry,
            Self::Http(..) | Self::Oversized(_) | Self::WrongNetwork { .. } => Remedy::AskAnother,
            Self::Rpc { rejection: Some(TransactionError::BlockhashNotFound), .. } => Remedy::Retry,
            Self::Rpc { code, .. } => match code {
                -32004 | -32005 | -32012 | -32014 | -32016 | -32017 | -32019 | -32603 => {
                    Remedy::Retry
                }
                // A gateway's HTTP status, passed on as the code.
                500..=599 => Remedy::Retry,
                -32002 | -32003 | -32006 | -32007 | -32009 | -32013 | -32015 | -32018 | -32020
                | -32022 | -32602 => Remedy::GiveUp,
                // Missing history (-32001, -32008, -32010, -32011, -32021), a method that the
                // provider has turned off, or a code of the provider's own.
                _ => Remedy::AskAnother,
            },
        }
    }

    /// Whether the request asked for more at once than the provider's plan allows.
    pub(crate) fn is_too_large(&self) -> bool {
        matches!(
            self,
            Self::Http(StatusCode::PAYLOAD_TOO_LARGE, _) | Self::Rpc { code: -32615, .. }
        )
    }

    /// Whether the node will not serve this request, however often it is asked.
    pub(crate) fn is_refusal(&self) -> bool {
        self.remedy() != Remedy::Retry && !matches!(self, Self::WrongNetwork { .. })
    }

    pub(super) fn into_error(self, via: &Via, timeout: Duration) -> ToolChainError {
        let message = format!("RPC endpoint `{}` ({}) {self}", via.name, via.endpoint);
        let retryable = self.remedy() == Remedy::Retry;
        let hint = match retryable {
            true => "If it keeps failing, ask the operator to check the RPC endpoint.",
            false => {
                "Repeating the call will not help. Ask the operator to check the RPC endpoint."
            }
        };
        let new = |code| {
            ToolChainError::new(code, &message)
                .with_hint(hint)
                .with_advice(Advice::repeat_if(retryable))
        };
        let rpc_error = |code: Option<i64>, message: &str| {
            new(ErrorCode::RpcError)
                .with_detail("rpc_code", code)
                .with_detail("rpc_message", message)
                .with_detail("endpoint", via.endpoint.as_str())
        };
        let error = match &self {
            Self::Transport(transport) => new(ErrorCode::NetworkError)
                .with_detail("error_type", transport.name())
                .with_detail("timeout_ms", u64::try_from(timeout.as_millis()).unwrap_or(u64::MAX)),
            Self::RateLimited { retry_after } => {
                let seconds = retry_after.unwrap_or(DEFAULT_RETRY_AFTER_SECONDS);
                new(ErrorCode::RateLimitExceeded)
                    .with_detail("limit", Value::Null)
                    .with_detail("window", Value::Null)
                    .with_advice(Advice::wait(seconds))
            }
            Self::Http(status, reason) => {
                let message = format!("HTTP {}", with_reason(*status, reason.as_ref()));
                let error = rpc_error(reason.as_ref().map(|reason| reason.code), &message)
                    .with_http_status(status.as_u16());
                match *status {
                    StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => error
                        .with_category(Category::Permission)
                        .with_hint("Ask the operator to check the RPC endpoint's API key.")
                        .with_extension(Fix::Text("Check the API key in the endpoint's URL.")),
                    _ => error,
                }
            }
            Self::Rpc { code, message, .. } => rpc_error(Some(*code), message),
            Self::Malformed | Self::Oversized(_) | Self::Lagging | Self::NoReceipt => {
                rpc_error(None, &self.to_string())
            }
            Self::WrongNetwork { expected, found } => new(ErrorCode::ConfigValidationError)
                .with_detail("network", expected.name())
                .with_detail("endpoint_network", found.name())
                .with_hint("Ask the operator to correct `network` or the endpoint's URL.")
                .with_extension(Fix::Text(
                    "Correct `network` or the endpoint's URL, so that the two agree.",
                ))
                .with_extension(Misconfigured::Endpoint(via.name.clone())),
        };
        error
            .with_detail("rpc_endpoint", via.endpoint.as_str())
            .with_detail("rpc_name", via.name.as_str())
    }
}

/// `None` for a [refusal](RequestFailure::is_refusal), which is an answer of a kind: waiting will not help.
pub(crate) fn unless_refused<T>(
    outcome: Result<T, impl Into<RequestFailure>>,
) -> Result<Option<T>, RequestFailure> {
    match outcome.map_err(Into::into) {
        Err(fault) if fault.is_refusal() => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Transport {
    fn name(self) -> &'static str {
        match self {
            Self::Connect => "connect",
            Self::Dns => "dns",
            Self::Tls => "tls",
            Self::Timeout => "timeout",
            Self::Reset => "reset",
        }
    }
}

/// A fault crosses `RpcClient` inside an I/O error, which keeps its type.
impl From<RequestFailure> for ClientError {
    fn from(fault: RequestFailure) -> Self {
        io::Error::other(fault).into()
    }
}

impl From<ClientError> for RequestFailure {
    fn from(error: ClientError) -> Self {
        let rejection = error.get_transaction_error();
        match *error.kind {
            ClientErrorKind::Io(error) => error.downcast().unwrap_or_else(|error| {
                Self::Transport(match error.kind() {
                    io::ErrorKind::TimedOut => Transport::Timeout,
                    io::ErrorKind::ConnectionRefused => Transport::Connect,
                    _ => Transport::Reset,
                })
            }),
            ClientErrorKind::RpcError(RpcError::RpcResponseError { code, message, .. }) => {
                Self::rpc(code, &message, rejection)
            }
            // A parser's message may quote the reply, and the reply may quote the URL.
            _ => Self::Malformed,
        }
    }
}
