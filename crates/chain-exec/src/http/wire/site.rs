//! Hosts that live in this process.

use std::io;

use async_trait::async_trait;
use reqwest::Response;
use reqwest::header::HOST;
use url::Position;

use super::{Request, WireError, WireErrorKind, host};

/// A host that answers inside this process, with no socket, thread or clock of its own.
#[async_trait]
pub trait Site: Send + Sync + 'static {
    /// Answers a request, whose URI is absolute. An error acts as a connection that is reset after
    /// the request has arrived. The future is dropped if the client gives up.
    async fn respond(&self, request: http::Request<Vec<u8>>)
    -> io::Result<http::Response<Vec<u8>>>;
}

pub(super) async fn visit(site: &dyn Site, request: &Request) -> Result<Response, WireError> {
    let Request { method, url, headers, body } = request;
    let target = &url[Position::BeforePath..Position::AfterQuery];
    let mut outgoing = http::Request::builder()
        .method(method)
        .uri(format!("{}://{}{target}", url.scheme(), host(url)))
        .header(HOST, host(url))
        .body(body.clone().unwrap_or_default())
        .map_err(|error| WireError::new(WireErrorKind::Connect, error))?;
    outgoing.headers_mut().extend(headers.clone());
    let response = site.respond(outgoing).await;
    Ok(response.map_err(|error| WireError::new(WireErrorKind::Reset, error))?.into())
}
