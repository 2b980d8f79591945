//! Sends one request where it may go, and reads a bounded reply. It knows nothing of manifests, and decides nothing:
//! it never follows a redirect or repeats a request by itself.

mod guard;
mod guarded_clients;
pub(super) mod inward;
mod pool;
pub(super) mod redirect;
mod site;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use errors_core::host::Reach;
use url::Url;

pub use self::guard::Guard;
pub(super) use self::guard::Refused;
pub(super) use self::pool::Pool;
pub use self::site::Site;
use futures::StreamExt;
pub(super) use http_wire::{
    Request, Response, WireError, WireErrorKind, certificates, chunks, length, sender, whole,
};

/// By [`host_name`].
pub(super) type Sites = HashMap<String, Arc<dyn Site>>;

/// How connections are made. Requests share a connection only if this is the same.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ConnectOptions {
    pub(super) timeout: Duration,
    /// Certificates in PEM to trust, besides the system's.
    pub(super) roots: Option<Vec<u8>>,
    /// No name leads to an address further inside than this.
    pub(super) least_reach: Reach,
}

/// Sends `request`, and returns as soon as the head of the reply is in. `will_retry` says whether the
/// caller sends it again if its connection breaks.
pub(super) async fn send(
    pool: &Pool,
    sites: &Sites,
    dial: &ConnectOptions,
    request: &Request,
    will_retry: bool,
) -> Result<Response, WireError> {
    if let Some(guard) = &pool.guard {
        let verdict = guard::admit_url(&**guard, &request.url);
        verdict.map_err(|error| WireError::new(WireErrorKind::Connect, guard::Refused(error)))?;
    }
    if let Some(site) = sites.get(host_name(&request.url)) {
        return site::visit(&**site, request).await;
    }
    pool.client(&request.url, dial, will_retry).await?.send(request).await
}

/// The host and any port: all of a URL that may appear in an error or a log.
pub(super) fn host(url: &Url) -> &str {
    &url[url::Position::BeforeHost..url::Position::AfterPort]
}

/// The host alone, without the final dot or the brackets that would make it look like another.
pub(super) fn host_name(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']']).trim_end_matches('.')
}

/// Reads the body into `body`, up to `limit` bytes after decompression, and says whether that was
/// all of it. What has arrived stays in `body` if this fails or is dropped.
pub(super) async fn read(
    response: Response,
    limit: usize,
    body: &mut Vec<u8>,
    before_large: impl Future<Output = ()>,
) -> Result<bool, WireError> {
    let (mut chunks, mut before_large) = (chunks(response), Some(before_large));
    while let Some(chunk) = chunks.next().await.transpose()? {
        if let Some(turn) = before_large.take_if(|_| body.len() > crate::limits::SMALL_REPLY_BYTES)
        {
            turn.await;
        }
        let room = limit.saturating_sub(body.len());
        body.extend_from_slice(&chunk[..chunk.len().min(room)]);
        if chunk.len() > room {
            return Ok(false);
        }
    }
    Ok(true)
}
