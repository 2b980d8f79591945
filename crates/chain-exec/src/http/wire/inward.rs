//! Keeps a redirect from leading further inside than the host that sent it.

use std::net::{IpAddr, SocketAddr};

use errors_core::host::{Reach, may_be_loopback};
use http_wire::is_proxied;
use url::Url;

use super::host_name;

/// Where the server at `url` is. `peer` is the other end of the connection on which it answered.
pub(in crate::http) async fn reach_of_sender(url: &Url, peer: Option<SocketAddr>) -> Reach {
    // Through a proxy, the address that is connected to says nothing of the host.
    match peer {
        Some(peer) if !is_proxied(url) => Reach::of(peer.ip()),
        Some(_) => reaches(url).await.into_iter().max().unwrap_or(Reach::Public),
        None => Reach::Public,
    }
}

/// Whether any address of `url` lies further inside than `least`.
pub(in crate::http) async fn leads_inside(url: &Url, least: Reach) -> bool {
    least > Reach::Local && reaches(url).await.into_iter().any(|reach| reach < least)
}

/// Empty for a name that does not resolve here.
async fn reaches(url: &Url) -> Vec<Reach> {
    let host = host_name(url);
    match host.parse::<IpAddr>() {
        Ok(address) => vec![Reach::of(address)],
        Err(_) if url.host_str().is_some_and(may_be_loopback) => vec![Reach::Local],
        Err(_) => {
            let found = tokio::net::lookup_host((host, 0)).await.into_iter().flatten();
            found.map(|address| Reach::of(address.ip())).collect()
        }
    }
}

#[cfg(test)]
mod tests;
