//! MCP's Streamable HTTP, on the connections of `http_client`, and so with its guards and limits.
//!
//! Each message is one POST, which is never repeated here. No stream is opened for what a server
//! may say between calls.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::TryStreamExt;
use http::header::{ACCEPT, HeaderMap, HeaderValue};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::http::{PostFailure, Posted, Poster};

const SESSION: &str = "mcp-session-id";
const VERSION: &str = "mcp-protocol-version";
/// Only the stateless revision has this in a request's `_meta`.
const STATELESS_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const QUEUED_MESSAGES: usize = 16;
const TIME_TO_CLOSE: Duration = Duration::from_secs(2);

pub(super) struct OverHttp {
    shared: Arc<Shared>,
    received: mpsc::Receiver<ServerJsonRpcMessage>,
}

struct Shared {
    poster: Poster,
    /// What the handshake has settled.
    session: OnceLock<HeaderMap>,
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
            shared: Arc::new(Shared { poster, session: OnceLock::new(), received: sender }),
            received,
        }
    }
}

impl Transport<RoleClient> for OverHttp {
    type Error = SendFailure;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), SendFailure>> + Send + 'static {
        let shared = Arc::clone(&self.shared);
        async move {
            tokio::select! {
                biased;
                () = shared.received.closed() => Ok(()),
                sent = shared.send(json!(message)) => sent,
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
        let id = message.get("method").and(message.get("id"));
        let is_answer =
            |it: &Value| id.is_some() && it.get("method").is_none() && it.get("id") == id;
        let posted = self.poster.post(message.to_string(), self.headers(&message)).await;
        let Posted { headers, mut messages } = match posted {
            Ok(_) if id.is_none() => return Ok(()),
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
                    400 | 402 if is_answer(&body) && self.queue(body.clone()).await => Ok(()),
                    400 | 404 if is_gone && self.named_session().is_some() => {
                        Err(SendFailure::SessionGone(failure))
                    }
                    _ => Err(failure.into()),
                };
            }
            posted => posted?,
        };
        while let Some(received) = messages.try_next().await? {
            let is_last = is_answer(&received);
            if is_last && message["method"] == "initialize" {
                let version = received["result"]["protocolVersion"].as_str().and_then(header_value);
                let settled = [(SESSION, headers.get(SESSION).cloned()), (VERSION, version)];
                self.session.get_or_init(|| header_map(settled));
            }
            // A server's own requests need an answer. Nothing is read before the handshake has ended.
            let is_request = received.get("method").and(received.get("id")).is_some();
            let is_wanted = is_last || (is_request && self.session.get().is_some());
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
        }
        headers
    }
}

fn header_map(values: impl IntoIterator<Item = (&'static str, Option<HeaderValue>)>) -> HeaderMap {
    let named = |(name, value): (_, Option<_>)| Some((http::HeaderName::from_static(name), value?));
    values.into_iter().filter_map(named).collect()
}

fn header_value(text: &str) -> Option<HeaderValue> {
    match text.bytes().all(|byte| byte.is_ascii_graphic()) && !text.starts_with("=?") {
        true => text.try_into().ok(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(text)).try_into().ok(),
    }
}
