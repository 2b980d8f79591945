//! A client's connection to one server, and the ways in which it fails.

use std::io::{self, Cursor};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use errors_core::ToolChainError;
use futures::StreamExt;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientConfig, ClientRequest, ErrorCode, Implementation,
    ProtocolVersion,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, PeerRequestOptions, RequestHandle, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::{DynamicTransportError, Transport};
use rmcp::{RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::io::AsyncRead;
use tokio::process::ChildStdout;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use tokio_util::io::StreamReader;

use super::headers;
use super::over_http::{OverHttp, SendFailure};
use crate::http::{PostFailure, Poster};
use crate::json;
use crate::limits::RESPONSE_BYTES;
use crate::subprocess::{Running, Started};

/// The `result` of a `tools/call`, or else its JSON-RPC `error`.
pub type Answer = Result<Value, Value>;

type Service = RunningService<RoleClient, ClientConfig>;

/// How a server expects a client to begin.
#[derive(Clone, Copy)]
pub(super) enum Era {
    /// With `initialize`, as up to the revision of 2025-11-25.
    Handshake,
    Stateless,
}

pub(super) struct Connection {
    service: Service,
    program: Option<Running>,
    /// Whether it speaks that revision over HTTP.
    is_stateless: bool,
    /// Whether the program has written too long a line.
    overflowed: Arc<AtomicBool>,
    is_retired: AtomicBool,
}

/// Why there is no answer.
pub(super) enum Fault {
    /// Of this process: a program that does not start, or a config that cannot be used.
    Own(ToolChainError),
    Http(PostFailure),
    /// The server no longer knows the session, and so has not read the call.
    SessionGone(PostFailure),
    /// The program has closed its output, with these last words.
    Ended(String),
    /// The program had ended before the call could be written to it.
    Unwritten,
    /// The server has refused to begin.
    Refused(String),
    /// What it sent is not MCP.
    Garbled(String),
    TooLarge,
    TimedOut(Duration),
    Cancelled,
}

impl Connection {
    pub(super) async fn over_http(poster: Poster, era: Era) -> Result<Self, Fault> {
        let service = begin(OverHttp::new(poster), era).await?;
        let is_stateless = matches!(era, Era::Stateless);
        Ok(Self {
            service,
            is_stateless,
            program: None,
            overflowed: Arc::default(),
            is_retired: false.into(),
        })
    }

    pub(super) async fn over_stdio(started: Started, era: Era) -> Result<Self, Fault> {
        let Started { program, stdin, stdout } = started;
        let overflowed = Arc::default();
        let lines = with_exact_numbers(stdout, Arc::clone(&overflowed));
        let transport = AsyncRwTransport::new_client(lines, stdin);
        match begin(transport, era).await {
            Ok(service) => Ok(Self {
                service,
                is_stateless: false,
                program: Some(program),
                overflowed,
                is_retired: false.into(),
            }),
            Err(Fault::Ended(_)) => Err(Fault::Ended(program.last_words().await)),
            Err(fault) => Err(fault),
        }
    }

    /// Whether a new call may use it.
    pub(super) fn is_open(&self) -> bool {
        !self.is_retired.load(Ordering::Relaxed) && !self.service.is_transport_closed()
    }

    pub(super) fn retire(&self) {
        self.is_retired.store(true, Ordering::Relaxed);
    }

    pub(super) async fn tools(&self) -> Result<Vec<Value>, Fault> {
        match self.service.list_all_tools().await {
            Ok(tools) => Ok(tools.iter().map(|tool| json!(tool)).collect()),
            Err(ServiceError::TransportSend(error)) => Err(error.into()),
            Err(other) => Err(Fault::Garbled(other.to_string())),
        }
    }

    /// If this is dropped, the server is told that the answer is no longer wanted.
    pub(super) async fn call(&self, params: &CallToolRequestParams) -> Result<Answer, Fault> {
        match self.call_once(params.clone()).await? {
            // No tool has run. The list says which arguments must be repeated in headers.
            Err(error)
                if error["code"] == ErrorCode::HEADER_MISMATCH.0
                    && self.is_stateless
                    && self.wants_headers(&params.name).await =>
            {
                self.call_once(params.clone()).await
            }
            answer => Ok(answer),
        }
    }

    async fn wants_headers(&self, name: &str) -> bool {
        let tools = self.tools().await.unwrap_or_default();
        tools.iter().any(|tool| tool["name"] == name && headers::has_any(tool))
    }

    async fn call_once(&self, params: CallToolRequestParams) -> Result<Answer, Fault> {
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let handle =
            self.service.send_cancellable_request(request, PeerRequestOptions::no_options());
        let handle = handle.await.map_err(|_| Fault::Unwritten)?;
        match Pending(Some(handle)).answer().await {
            Ok(result) => Ok(Ok(result)),
            Err(ServiceError::McpError(error)) => Ok(Err(json!(error))),
            Err(ServiceError::ResponseTooLarge { .. }) => Err(Fault::TooLarge),
            Err(_) if self.overflowed.load(Ordering::Relaxed) => Err(Fault::TooLarge),
            Err(ServiceError::TransportSend(_)) if self.program.is_some() => Err(Fault::Unwritten),
            Err(ServiceError::TransportClosed) if let Some(program) = &self.program => {
                Err(Fault::Ended(program.last_words().await))
            }
            Err(ServiceError::TransportSend(error)) => Err(error.into()),
            Err(other) => Err(Fault::Garbled(other.to_string())),
        }
    }
}

/// A server in good order is told to end by the end of its input. Any other is killed.
impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(program) = self.program.take().filter(|_| self.is_open()) {
            program.release();
        }
    }
}

/// The lines of `output`, with each number that parsing would round as a string. They end before
/// one that is too long, which is noted in `overflowed`.
fn with_exact_numbers(
    output: ChildStdout,
    overflowed: Arc<AtomicBool>,
) -> impl AsyncRead + Unpin + Send {
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), RESPONSE_BYTES);
    StreamReader::new(FramedRead::new(output, codec).map(move |line| {
        let is_too_long = matches!(line, Err(AnyDelimiterCodecError::MaxChunkLengthExceeded));
        overflowed.fetch_or(is_too_long, Ordering::Relaxed);
        let line = line.map_err(io::Error::other)?;
        let exact = json::with_exact_numbers(&String::from_utf8_lossy(&line)).into_owned();
        io::Result::Ok(Cursor::new(exact + "\n"))
    }))
}

/// A request that is cancelled unless it has been answered.
struct Pending(Option<RequestHandle<RoleClient>>);

impl Pending {
    async fn answer(mut self) -> Result<Value, ServiceError> {
        let handle = self.0.as_mut().ok_or(ServiceError::TransportClosed)?;
        let answer = (&mut handle.rx).await;
        self.0 = None;
        Ok(json!(answer.map_err(|_| ServiceError::TransportClosed)??))
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let (Some(handle), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(handle.cancel(None));
        }
    }
}

async fn begin(
    transport: impl Transport<RoleClient> + 'static,
    era: Era,
) -> Result<Service, Fault> {
    let mut client = ClientConfig::default();
    client.client_info = Implementation::new("bursar", env!("CARGO_PKG_VERSION"));
    let mode = match era {
        Era::Handshake => {
            client.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
            ClientLifecycleMode::Initialize
        }
        Era::Stateless => {
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] }
        }
    };
    serve_client_with_lifecycle(client, transport, mode).await.map_err(|error| match error {
        ClientInitializeError::TransportError { error, .. } => error.into(),
        ClientInitializeError::ConnectionClosed(_) => Fault::Ended(String::new()),
        ClientInitializeError::JsonRpcError(error) => Fault::Refused(error.message.into()),
        ClientInitializeError::NoCompatibleProtocolVersion { .. } => {
            Fault::Refused(error.to_string())
        }
        _ => Fault::Garbled("its answer to the handshake is not one".to_owned()),
    })
}

impl Fault {
    /// Whether a server that speaks only the stateless revision would answer a handshake so.
    pub(super) fn may_be_of_another_era(&self) -> bool {
        match self {
            Self::Http(PostFailure::Status(reply, _)) => matches!(reply.status, 400 | 404),
            other => matches!(other, Self::Refused(_)),
        }
    }

    /// Whether the server cannot have read the call, and a new connection may do better.
    pub(super) fn is_stale_connection(&self) -> bool {
        matches!(self, Self::SessionGone(_) | Self::Unwritten)
    }

    pub(super) fn leaves_connection_sound(&self) -> bool {
        matches!(self, Self::Cancelled | Self::Http(_))
    }
}

impl From<ToolChainError> for Fault {
    fn from(error: ToolChainError) -> Self {
        Self::Own(error)
    }
}

impl From<DynamicTransportError> for Fault {
    fn from(error: DynamicTransportError) -> Self {
        match error.error.downcast().map(|failure| *failure) {
            Ok(SendFailure::Http(failure)) => Self::Http(failure),
            Ok(SendFailure::SessionGone(failure)) => Self::SessionGone(failure),
            Ok(unanswered @ SendFailure::Unanswered) => Self::Garbled(unanswered.to_string()),
            Err(_) => Self::Ended(String::new()),
        }
    }
}
