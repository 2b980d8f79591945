//! JSON-RPC over HTTP: one request for each call, and no URL in any failure.
//!
//! solana-client's own sender prints the URL in its errors and sleeps through a 429.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::{io, iter};

use async_trait::async_trait;
use errors_core::host::may_be_loopback;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::RETRY_AFTER;
use reqwest::{Client, ClientBuilder, Response, StatusCode};
use serde::Deserialize;
use serde_json::{Map, Value};
use solana_client::client_error::Result as ClientResult;
use solana_client::rpc_request::RpcRequest;
use solana_client::rpc_sender::{RpcSender, RpcTransportStats};
use url::Url;

use super::failure::{RequestFailure, Transport};
use super::secrets::Secrets;

const MAX_REPLY_BYTES: usize = 4 * 1024 * 1024;

pub(super) struct HttpSender {
    url: Url,
    secrets: Secrets,
    /// Built on first use, because loading the system's certificates would slow every start.
    client: OnceLock<Result<Client, RequestFailure>>,
}

#[derive(Deserialize)]
struct ErrorObject {
    code: i64,
    #[serde(default)]
    message: String,
    #[serde(default)]
    data: Value,
}

impl HttpSender {
    pub(super) fn new(url: Url) -> Self {
        Self { secrets: Secrets::of(&url), url, client: OnceLock::new() }
    }

    async fn call(&self, request: RpcRequest, params: Value) -> Result<Value, RequestFailure> {
        let client = self
            .client
            .get_or_init(|| client_for(&self.url))
            .as_ref()
            .map_err(RequestFailure::clone)?;
        let body = request.build_request_json(1, params);
        let response = client.post(self.url.clone()).json(&body).send().await?;
        let status = response.status();
        if status == StatusCode::TOO_MANY_REQUESTS {
            return Err(RequestFailure::RateLimited { retry_after: retry_after(&response) });
        }
        if !status.is_success() {
            return Err(RequestFailure::Http(status));
        }
        let mut reply: Map<String, Value> = serde_json::from_slice(&read(response).await?)
            .map_err(|_| RequestFailure::Malformed)?;
        match reply.remove("error").filter(|error| !error.is_null()) {
            // A null result means "not found", so a reply without one must not pass for it.
            None => {
                let mut result = reply.remove("result").ok_or(RequestFailure::Malformed)?;
                self.secrets.scrub_result(&mut result);
                Ok(result)
            }
            Some(error) => {
                let error =
                    ErrorObject::deserialize(error).map_err(|_| RequestFailure::Malformed)?;
                let rejection = Deserialize::deserialize(&error.data["err"]).ok();
                Err(RequestFailure::rpc(error.code, &self.secrets.scrub(&error.message), rejection))
            }
        }
    }
}

#[async_trait]
impl RpcSender for HttpSender {
    async fn send(&self, request: RpcRequest, params: Value) -> ClientResult<Value> {
        Ok(self.call(request, params).await?)
    }

    fn get_transport_stats(&self) -> RpcTransportStats {
        RpcTransportStats::default()
    }

    fn url(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}

fn client_for(url: &Url) -> Result<Client, RequestFailure> {
    client_builder(url).build().map_err(|_| RequestFailure::Transport(Transport::Tls))
}

/// For a client that follows no redirect, repeats nothing, and has no proxy on the way to loopback.
pub(crate) fn client_builder(url: &Url) -> ClientBuilder {
    let builder = Client::builder()
        .user_agent(concat!("bursar/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .tls_built_in_root_certs(url.scheme() == "https")
        .dns_resolver(Arc::new(SystemResolver));
    if url.host_str().is_some_and(may_be_loopback) { builder.no_proxy() } else { builder }
}

async fn read(mut response: Response) -> Result<Vec<u8>, RequestFailure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_REPLY_BYTES {
            return Err(RequestFailure::Oversized(MAX_REPLY_BYTES));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

fn retry_after(response: &Response) -> Option<u64> {
    response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()
}

/// The system's resolver, with a failure that can be recognised by its type.
struct SystemResolver;

#[derive(Debug, thiserror::Error)]
#[error("the host name did not resolve")]
struct Unresolved;

impl Resolve for SystemResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let host = (name.as_str().to_owned(), 0);
            let addresses = tokio::net::lookup_host(host).await.map_err(|_| Unresolved)?;
            Ok(Box::new(addresses) as Addrs)
        })
    }
}

impl From<reqwest::Error> for RequestFailure {
    fn from(error: reqwest::Error) -> Self {
        // rustls reports through I/O errors, of kinds that connecting a socket never gives.
        let is_handshake = |cause: &io::Error| {
            matches!(cause.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof)
        };
        Self::Transport(if causes(&error).any(|cause| cause.is::<Unresolved>()) {
            Transport::Dns
        } else if error.is_timeout() {
            Transport::Timeout
        } else if !error.is_connect() {
            Transport::Reset
        } else if causes(&error).filter_map(|cause| cause.downcast_ref()).any(is_handshake) {
            Transport::Tls
        } else {
            Transport::Connect
        })
    }
}

/// Everything beneath `error`, including what an I/O error wraps, which its `source` skips.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

#[cfg(test)]
mod tests;
