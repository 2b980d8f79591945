//! Hosts that live in this process.

use std::io;

use async_trait::async_trait;
use http::header::{HOST, HeaderValue};

use super::{Request, Response, WireError, WireErrorKind, host};

/// A host that answers inside this process, with no socket, thread or clock of its own.
#[async_trait]
pub trait Site: Send + Sync + 'static {
    /// Answers a request, whose URI is absolute. An error acts as a connection that is reset after
    /// the request has arrived. The future is dropped if the client gives up.
    async fn respond(&self, request: http::Request<Vec<u8>>)
    -> io::Result<http::Response<Vec<u8>>>;
}

pub(super) async fn visit(site: &dyn Site, request: &Request) -> Result<Response, WireError> {
    let mut outgoing = request.outgoing()?;
    if let Ok(host) = HeaderValue::try_from(host(&request.url)) {
        outgoing.headers_mut().entry(HOST).or_insert(host);
    }
    let response = site.respond(outgoing).await;
    let response = response.map_err(|error| WireError::new(WireErrorKind::Reset, error))?;
    Ok(super::whole(response))
}
