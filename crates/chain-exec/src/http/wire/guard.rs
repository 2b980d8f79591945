//! Lets the owner of a request say where it may go, down to the address.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::task::{Context, Poll};

use errors_core::host::Reach;
use errors_core::{Result, ToolChainError};
use futures::future::BoxFuture;
use hyper_util::client::legacy::connect::dns::Name;
use tower::{BoxError, Service};
use url::{Host, Url};

use super::error::Unresolved;
use super::host_name;

/// Decides which hosts and addresses a [`Fetch`](crate::http::Fetch) may reach.
pub trait Guard: Send + Sync + 'static {
    /// Asked without an address before each request, redirects included, and then with each
    /// address that a connection could go to. Only admitted addresses are tried, and if there is
    /// none, the first refusal is the request's error.
    ///
    /// `host` is spelt as by [`Fetch::host`](crate::http::Fetch::host). An IPv4 address that is
    /// mapped into IPv6 is given as IPv4.
    fn admit(&self, host: &str, address: Option<IpAddr>) -> Result<()>;
}

/// A guard's error on its way through the layers of a connection.
#[derive(Debug, thiserror::Error)]
#[error("the guard refused")]
pub(super) struct Refused(pub(super) ToolChainError);

/// Covers an address that is written in the URL, which no resolver sees.
pub(super) fn admit_url(guard: &dyn Guard, url: &Url) -> Result<()> {
    let host = host_name(url);
    guard.admit(host, None)?;
    match url.host() {
        Some(Host::Ipv4(address)) => guard.admit(host, Some(address.into())),
        Some(Host::Ipv6(address)) => guard.admit(host, Some(address.to_canonical())),
        Some(Host::Domain(_)) | None => Ok(()),
    }
}

/// The system's resolver. The addresses that the guard sees are the very ones that are connected
/// to, so a name cannot change its meaning in between.
#[derive(Clone)]
pub(super) struct Resolver {
    pub(super) guard: Option<Arc<dyn Guard>>,
    pub(super) least_reach: Reach,
}

impl Service<Name> for Resolver {
    type Response = std::vec::IntoIter<SocketAddr>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: Name) -> Self::Future {
        let (guard, least_reach) = (self.guard.clone(), self.least_reach);
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str().to_owned(), 0)).await;
            let mut found: Vec<_> = found.map_err(Unresolved)?.collect();
            found.retain(|address| Reach::of(address.ip()) >= least_reach);
            if let Some(guard) = guard {
                let host = name.as_str().trim_end_matches('.');
                found = admitted(&*guard, host, found).map_err(Refused)?;
            }
            Ok(found.into_iter())
        })
    }
}

fn admitted(guard: &dyn Guard, host: &str, mut found: Vec<SocketAddr>) -> Result<Vec<SocketAddr>> {
    let mut refusal = None;
    found.retain(|address| {
        let verdict = guard.admit(host, Some(address.ip().to_canonical()));
        verdict.map_err(|error| _ = refusal.get_or_insert(error)).is_ok()
    });
    match refusal {
        Some(refusal) if found.is_empty() => Err(refusal),
        _ => Ok(found),
    }
}

#[cfg(test)]
mod tests;
