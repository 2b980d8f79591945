//! Where a node is, and what may be said about it.

use std::pin::pin;
use std::time::Duration;
use std::{fmt, io};

use async_trait::async_trait;
use errors_core::{ErrorCode, Result, ToolChainError, excerpt};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde_json::Value;
use solana_client::client_error::Result as ClientResult;
use solana_client::rpc_request::RpcRequest;
use solana_client::rpc_sender::{RpcSender, RpcTransportStats};
use url::Url;

use super::RequestFailure;
use super::cache::Generation;
use super::http::HttpSender;
use super::pacer::{PERIOD, Pacer};

/// How often a request that has had no answer is made again.
const REPEAT_INTERVAL: Duration = Duration::from_secs(4);

/// How often a request is made again after a 429, before the call is told of it.
const REPEATS_WHEN_LIMITED: u32 = 3;
/// An endpoint that asks for a longer pause than this is not waited for.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// An endpoint as results and errors name it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Via {
    /// The configured name.
    pub name: String,
    /// Scheme, host and port. The rest of a URL often holds an API key.
    pub endpoint: String,
}

/// A named way to reach a node.
pub struct Endpoint {
    pub(super) via: Via,
    pub(super) timeout: Duration,
    sender: Box<dyn RpcSender + Send + Sync>,
}

impl Endpoint {
    /// How long one request may take, unless another timeout is given.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

    /// A node behind an `http` or `https` URL. `timeout` covers one whole request.
    pub fn http(name: impl Into<String>, url: &str, timeout: Duration) -> Result<Self> {
        let name = name.into();
        let url = Url::parse(url).map_err(|error| bad_url(&name, &error.to_string()))?;
        let ("http" | "https", Some(host), Some(port)) =
            (url.scheme(), url.host(), url.port_or_known_default())
        else {
            return Err(bad_url(&name, "it does not start with http:// or https://"));
        };
        let shown_as = format!("{}://{host}:{port}", url.scheme());
        Ok(Self::custom(name, shown_as, HttpSender::new(url)).with_timeout(timeout))
    }

    /// A node behind any transport, which results and errors show as `shown_as`.
    ///
    /// The sender reports a node's refusal as an `RpcResponseError` (code 429 for a rate limit),
    /// and a failure of the transport as an I/O error of the fitting kind.
    pub fn custom(
        name: impl Into<String>,
        shown_as: impl Into<String>,
        sender: impl RpcSender + Send + Sync + 'static,
    ) -> Self {
        let via = Via { name: name.into(), endpoint: shown_as.into() };
        Self { via, timeout: Self::DEFAULT_TIMEOUT, sender: Box::new(sender) }
    }

    /// Sets how long one request may take.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The name and the printable address.
    pub fn via(&self) -> &Via {
        &self.via
    }
}

/// The URL is not quoted: one that does not parse cannot be stripped of its secrets.
fn bad_url(name: &str, reason: &str) -> ToolChainError {
    let message = format!("The URL of RPC endpoint `{}` is not valid: {reason}", excerpt(name, 80));
    ToolChainError::new(ErrorCode::ConfigValidationError, message)
        .with_detail("rpc_name", name)
        .with_extension(crate::Misconfigured::Endpoint(name.to_owned()))
        .with_hint("Give the endpoint a whole URL, such as https://rpc.example.com/path.")
}

/// An endpoint's sender, under its timeout and at its pace.
pub(super) struct Timed {
    endpoint: Endpoint,
    generation: Generation,
    requests: Pacer,
    /// Providers allow far fewer of these.
    sends: Pacer,
}

impl Timed {
    pub(super) fn new(endpoint: Endpoint, generation: Generation) -> Self {
        Self { endpoint, generation, requests: Pacer::new(5), sends: Pacer::new(1) }
    }

    async fn paced(&self, request: RpcRequest, params: &Value) -> Result<Value, RequestFailure> {
        let pacer = match request {
            RpcRequest::SendTransaction => &self.sends,
            // A faucet's limit is by the day, and says nothing of other requests.
            RpcRequest::RequestAirdrop => return self.in_time(request, params).await,
            _ => &self.requests,
        };
        let mut refusals = 0;
        loop {
            pacer.turn().await;
            let reply = self.in_time(request, params).await;
            let Err(RequestFailure::RateLimited { retry_after }) = reply else {
                return reply.inspect(|_| pacer.note_answer());
            };
            let pause = retry_after.map_or(PERIOD, Duration::from_secs).max(PERIOD);
            if pause > LONGEST_PAUSE {
                return reply;
            }
            pacer.note_refusal(pause);
            refusals += 1;
            if refusals > REPEATS_WHEN_LIMITED {
                return reply;
            }
        }
    }

    async fn in_time(&self, request: RpcRequest, params: &Value) -> Result<Value, RequestFailure> {
        let reply =
            tokio::time::timeout(self.endpoint.timeout, self.persist(request, params)).await;
        let reply = reply.unwrap_or_else(|late| Err(io::Error::from(late).into()));
        reply.map_err(RequestFailure::from).inspect_err(|fault| {
            // Whatever answers next may be another node. Behind a proxy, a restart is a 5xx.
            if matches!(fault, RequestFailure::Transport(_) | RequestFailure::Http(..)) {
                self.generation.end();
            }
        })
    }
    /// A request that was lost in an outage stays unanswered when the endpoint is back, and would
    /// hold its payment up for the whole timeout. So it is repeated beside the first, which may
    /// only be slow. That is safe because a request reads, or sends bytes that land at most once.
    async fn persist(&self, request: RpcRequest, params: &Value) -> ClientResult<Value> {
        let ask = || self.endpoint.sender.send(request, params.clone());
        // Each of these is a new transfer.
        if request == RpcRequest::RequestAirdrop {
            return ask().await;
        }
        let (mut first, mut repeats) = (ask(), FuturesUnordered::new());
        let mut next_repeat = pin!(tokio::time::sleep(REPEAT_INTERVAL));
        loop {
            tokio::select! {
                biased;
                reply = &mut first => return reply,
                // A repeat that fails, on a rate limit say, takes nothing from the first.
                Some(reply) = repeats.next() => if let Ok(value) = reply { return Ok(value) },
                () = &mut next_repeat => {
                    repeats.push(ask());
                    next_repeat.set(tokio::time::sleep(REPEAT_INTERVAL));
                }
            }
        }
    }
}

#[async_trait]
impl RpcSender for Timed {
    async fn send(&self, request: RpcRequest, params: Value) -> ClientResult<Value> {
        Ok(self.paced(request, &params).await?)
    }

    fn get_transport_stats(&self) -> RpcTransportStats {
        self.endpoint.sender.get_transport_stats()
    }

    fn url(&self) -> String {
        self.endpoint.via.endpoint.clone()
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("via", &self.via)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
