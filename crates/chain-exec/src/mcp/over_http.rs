//! MCP's Streamable HTTP, on the connections of `http_client`, and so with its guards and limits.
//!
//! Each message is one POST, which is never repeated here. A reply that breaks off is resumed if its
//! events have ids. No stream is opened for what a server may say between calls.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::OptionFuture;
use http::header::{ACCEPT, HeaderMap, HeaderValue};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::headers::{ParameterHeaders, header_value};
use crate::http::{PostFailure, Posted, Poster};

const SESSION: &str = "mcp-session-id";
const VERSION: &str = "mcp-protocol-version";
/// Only the stateless revision has this in a request's `_meta`.
const STATELESS_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const LAST_EVENT: &str = "last-event-id";
/// Before a reply is resumed, unless the server asks for another pause.
const PAUSE_TO_RESUME: Duration = Duration::from_millis(500);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const QUEUED_MESSAGES: usize = 16;
const TIME_TO_CLOSE: Duration = Duration::from_secs(2);

pub(super) struct OverHttp {
    shared: Arc<Shared>,
    received: mpsc::Receiver<ServerJsonRpcMessage>,
    /// By the id of each request whose reply is being read. Dropping one ends that.
    reading: HashMap<Value, oneshot::Sender<()>>,
}

struct Shared {
    poster: Poster,
    /// What the handshake has settled.
    session: OnceLock<HeaderMap>,
    parameter_headers: ParameterHeaders,
    received: mpsc::Sender<ServerJsonRpcMessage>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum SendFailure {
    #[error(transparent)]
    Http(#[from] PostFailure),
    #[error(transparent)]
    SessionGone(PostFailure),
    #[error("its reply has no answer to the request")]
    Unanswered,
}

impl OverHttp {
    pub(super) fn new(poster: Poster) -> Self {
        let (sender, received) = mpsc::channel(QUEUED_MESSAGES);
        Self {
            shared: Arc::new(Shared {
                poster,
                session: OnceLock::new(),
                parameter_headers: ParameterHeaders::default(),
                received: sender,
            }),
            received,
            reading: HashMap::new(),
        }
    }
}

impl Transport<RoleClient> for OverHttp {
    type Error = SendFailure;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), SendFailure>> + Send + 'static {
        let (shared, message) = (Arc::clone(&self.shared), json!(message));
        if message["method"] == "notifications/cancelled" {
            self.reading.remove(&message["params"]["requestId"]);
        }
        self.reading.retain(|_, reader| !reader.is_closed());
        let cancelled = request_id(&message).map(|id| {
            let (reader, cancelled) = oneshot::channel();
            self.reading.insert(id.clone(), reader);
            cancelled
        });
        async move {
            tokio::select! {
                            biased;
                            () = shared.received.closed() => Ok(()),
                            Some(_) = OptionFuture::from(cancelled) => Ok(()),
            sent = shared.send(message) => sent,
                        }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.received.recv().await
    }

    async fn close(&mut self) -> Result<(), SendFailure> {
        self.received.close();
        if let Some(session) = self.shared.named_session() {
            // A server that is not told lets the session expire.
            tokio::time::timeout(TIME_TO_CLOSE, self.shared.poster.delete(session.clone()))
                .await
                .ok();
        }
        Ok(())
    }
}

impl Shared {
    fn named_session(&self) -> Option<&HeaderMap> {
        self.session.get().filter(|it| it.contains_key(SESSION))
    }

    /// Ends when the answer has been queued, if `message` is a request.
    async fn send(&self, message: Value) -> Result<(), SendFailure> {
        let posted = self.poster.post(message.to_string(), self.headers(&message)).await;
        let mut posted = match posted {
            Ok(_) if request_id(&message).is_none() => return Ok(()),
            Err(PostFailure::Status(reply, headers)) => {
                let (status, body): (_, Value) =
                    (reply.status, serde_json::from_slice(&reply.body).unwrap_or_default());
                // The specification says 404, and many servers say 400 with a word on the session.
                let is_gone = status == 404
                    || String::from_utf8_lossy(&reply.body).to_lowercase().contains("session");
                let failure = PostFailure::Status(reply, headers);
                return match status {
                    // This code is the transport's, so no tool has run.
                    400 if is_gone
                        && body["error"]["code"] == -32000
                        && self.named_session().is_some() =>
                    {
                        Err(SendFailure::SessionGone(failure))
                    }
                    // An error in answer to the request itself is one, whatever its status.
                    400 | 402 if answers(&body, &message) && self.queue(body.clone()).await => {
                        Ok(())
                    }
                    400 | 404 if is_gone && self.named_session().is_some() => {
                        Err(SendFailure::SessionGone(failure))
                    }
                    _ => Err(failure.into()),
                };
            }
            posted => posted?,
        };
        let (outcome, mut resumed_at) = (self.receive(&mut posted, &message).await, None);
        let is_broken_off = matches!(
            outcome,
            Err(SendFailure::Unanswered | SendFailure::Http(PostFailure::Wire(_)))
        );
        loop {
            // A stream with no id of its own goes on from where the one before it did.
            let last_event = posted.last_event().map(|(id, pause)| (id.to_owned(), pause));
            resumed_at = last_event.or(resumed_at);
            let Some((id, pause)) = resumed_at.as_ref().filter(|_| is_broken_off) else { break };
            tokio::time::sleep(pause.unwrap_or(PAUSE_TO_RESUME).max(SHORTEST_PAUSE)).await;
            match self.poster.get(self.headers_to_resume(id)).await {
                Ok(resumed) => posted = resumed,
                Err(PostFailure::TooLarge) => return Err(PostFailure::TooLarge.into()),
                // The first failure stands: a later one could say that the call never arrived.
                Err(_) => break,
            }
            match self.receive(&mut posted, &message).await {
                ended @ (Ok(()) | Err(SendFailure::Http(PostFailure::TooLarge))) => return ended,
                Err(_) if posted.is_stream() => {}
                Err(_) => break,
            }
        }
        outcome
    }

    fn headers_to_resume(&self, last_event: &str) -> HeaderMap {
        let mut headers = self.session.get().cloned().unwrap_or_default();
        headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        headers.extend(header_map([(LAST_EVENT, last_event.try_into().ok())]));
        headers
    }

    /// Reads `posted` until the answer to `request` has been queued.
    async fn receive(&self, posted: &mut Posted, request: &Value) -> Result<(), SendFailure> {
        while let Some(received) = posted.next().await? {
            let is_last = answers(&received, request);
            if is_last && request["method"] == "initialize" {
                let version = received["result"]["protocolVersion"].as_str().and_then(header_value);
                let settled = [(SESSION, posted.headers.get(SESSION).cloned()), (VERSION, version)];
                self.session.get_or_init(|| header_map(settled));
            }
            if is_last && request["method"] == "tools/list" {
                self.parameter_headers.learn(&received["result"]["tools"]);
            }
            // A server's own requests need an answer. Nothing is read before the handshake has ended.
            let is_wanted =
                is_last || (request_id(&received).is_some() && self.session.get().is_some());
            if is_wanted && self.queue(received).await && is_last {
                return Ok(());
            }
        }
        Err(SendFailure::Unanswered)
    }

    /// Whether it is a message of MCP.
    async fn queue(&self, message: Value) -> bool {
        let Ok(message) = serde_json::from_value(message) else { return false };
        self.received.send(message).await.is_ok()
    }

    fn headers(&self, message: &Value) -> HeaderMap {
        let mut headers = self.session.get().cloned().unwrap_or_default();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if let Some(version) = message["params"]["_meta"].get(STATELESS_VERSION) {
            let named = [
                (VERSION, version),
                ("mcp-method", &message["method"]),
                ("mcp-name", &message["params"]["name"]),
            ];
            headers.extend(header_map(
                named.map(|(name, it)| (name, it.as_str().and_then(header_value))),
            ));
            headers.extend(self.parameter_headers.of(&message["params"]));
        }
        headers
    }
}

fn header_map(values: impl IntoIterator<Item = (&'static str, Option<HeaderValue>)>) -> HeaderMap {
    let named = |(name, value): (_, Option<_>)| Some((http::HeaderName::from_static(name), value?));
    values.into_iter().filter_map(named).collect()
}

/// `None` for a notification or an answer.
fn request_id(message: &Value) -> Option<&Value> {
    message.get("method").and(message.get("id"))
}

fn answers(received: &Value, sent: &Value) -> bool {
    received.get("method").is_none()
        && request_id(sent).is_some_and(|id| received.get("id") == Some(id))
}
