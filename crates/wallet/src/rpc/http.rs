//! JSON-RPC over HTTP: one request for each call, and no URL in any failure.
//!
//! solana-client's own sender prints the URL in its errors and sleeps through a 429.

use std::sync::OnceLock;

use async_trait::async_trait;
use futures::TryStreamExt;
use http::StatusCode;
use http_wire::{Client, Options, Request, Response, WireError, WireErrorKind};
use serde::Deserialize;
use serde_json::{Map, Value};
use solana_client::client_error::Result as ClientResult;
use solana_client::rpc_request::RpcRequest;
use solana_client::rpc_sender::{RpcSender, RpcTransportStats};
use url::Url;

use super::failure::{Reason, RequestFailure, Transport};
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
            .get_or_init(|| Ok(Client::new(&self.url, Options::default())?))
            .as_ref()
            .map_err(RequestFailure::clone)?;
        let body = request.build_request_json(1, params).to_string();
        let response = client.send(&Request::post_json(self.url.clone(), body.into())).await?;
        let status = response.status();
        if status == StatusCode::TOO_MANY_REQUESTS {
            return Err(RequestFailure::RateLimited {
                retry_after: http_wire::retry_after(response.headers()),
            });
        }
        if !status.is_success() {
            let body = read(response).await.unwrap_or_default();
            let error = serde_json::from_slice::<Value>(&body).unwrap_or_default()["error"].take();
            // Anything else, such as a gateway's page, says no more than the status.
            let reason = ErrorObject::deserialize(error)
                .ok()
                .map(|error| Reason::new(error.code, &self.secrets.scrub(&error.message)));
            return Err(RequestFailure::Http(status, reason));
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

async fn read(response: Response) -> Result<Vec<u8>, RequestFailure> {
    let (mut chunks, mut body) = (http_wire::chunks(response), Vec::new());
    while let Some(chunk) = chunks.try_next().await? {
        if body.len() + chunk.len() > MAX_REPLY_BYTES {
            return Err(RequestFailure::Oversized(MAX_REPLY_BYTES));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

impl From<WireError> for RequestFailure {
    fn from(error: WireError) -> Self {
        Self::Transport(match error.kind {
            WireErrorKind::Dns => Transport::Dns,
            WireErrorKind::Connect => Transport::Connect,
            WireErrorKind::ConnectTimeout => Transport::Timeout,
            WireErrorKind::Tls => Transport::Tls,
            WireErrorKind::Reset | WireErrorKind::HeadTooLarge => Transport::Reset,
        })
    }
}
