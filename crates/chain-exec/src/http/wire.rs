//! Sends one request and reads a bounded reply. It knows nothing of manifests, and decides nothing:
//! it never follows a redirect or repeats a request by itself.

mod client;
mod connect;
mod error;
mod guard;
pub(super) mod inward;
mod message;
mod pool;
pub(super) mod redirect;
mod site;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use errors_core::host::Reach;
use url::Url;

pub(super) use self::client::certificates;
pub(super) use self::error::{WireError, WireErrorKind};
pub use self::guard::Guard;
pub(super) use self::message::{Request, Response, chunks, read, sender, whole};
pub(super) use self::pool::Pool;
pub use self::site::Site;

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

/// Sends `request`, and returns as soon as the head of the reply is in.
pub(super) async fn send(
    pool: &Pool,
    sites: &Sites,
    dial: &ConnectOptions,
    request: &Request,
) -> Result<Response, WireError> {
    if let Some(guard) = &pool.guard {
        let verdict = guard::admit_url(&**guard, &request.url);
        verdict.map_err(|error| WireError::new(WireErrorKind::Connect, guard::Refused(error)))?;
    }
    if let Some(site) = sites.get(host_name(&request.url)) {
        return site::visit(&**site, request).await;
    }
    pool.client(&request.url, dial).await?.send(request.outgoing()?).await
}

/// The host and any port: all of a URL that may appear in an error or a log.
pub(super) fn host(url: &Url) -> &str {
    &url[url::Position::BeforeHost..url::Position::AfterPort]
}

/// The host alone, without the final dot or the brackets that would make it look like another.
pub(super) fn host_name(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']']).trim_end_matches('.')
}
