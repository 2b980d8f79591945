//! Lets the owner of a request say where it may go, down to the address.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use errors_core::host::Reach;
use errors_core::{Result, ToolChainError};
use http_wire::AddressFilter;
use url::{Host, Url};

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

    /// Whether `host` is admitted wherever it leads. A proxy may then look it up. Otherwise it is looked
    /// up here, and a proxy is told an address that was admitted.
    fn admits_any_address(&self, _host: &str) -> bool {
        false
    }
}

/// A guard's error on its way through the layers of a connection.
#[derive(Debug, thiserror::Error)]
#[error("the guard refused")]
pub(in crate::http) struct Refused(pub(in crate::http) ToolChainError);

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

/// Judges the very addresses that are connected to, so a name cannot turn inward after a check.
pub(super) fn filter(guard: Option<Arc<dyn Guard>>, least_reach: Reach) -> AddressFilter {
    Arc::new(move |host, mut found| {
        found.retain(|address| Reach::of(address.ip()) >= least_reach);
        match &guard {
            Some(guard) => Ok(admitted(&**guard, host, found).map_err(Refused)?),
            None => Ok(found),
        }
    })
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
