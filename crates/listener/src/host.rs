//! The `Host` check, which keeps a web page from reaching a listener by DNS rebinding.

use std::str::FromStr;

use axum::http::header::HOST;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue};
use url::Host;

/// A name by which clients reach a listener, on any port, such as `pay.example.com`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostName(Host);

/// Text that is not a [`HostName`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("must be one name with no port, such as pay.example.com")]
#[non_exhaustive]
pub struct InvalidHostName;

impl FromStr for HostName {
    type Err = InvalidHostName;

    fn from_str(text: &str) -> Result<Self, InvalidHostName> {
        Host::parse(text).ok().filter(|_| !text.contains('*')).map(Self).ok_or(InvalidHostName)
    }
}

/// Whether a request has one `Host`, which is `localhost`, an IP address or one of `names`.
pub fn is_for_us(headers: &HeaderMap, names: &[HostName]) -> bool {
    let hosts = headers.get_all(HOST);
    hosts.iter().count() == 1 && hosts.iter().all(|host| is_ours(host, names))
}

fn is_ours(host: &HeaderValue, names: &[HostName]) -> bool {
    let authority = Authority::try_from(host.as_bytes()).ok();
    let authority = authority.filter(|it| !it.as_str().contains('@'));
    authority.and_then(|it| it.host().parse().ok()).is_some_and(|name| match &name {
        HostName(Host::Domain(domain)) => domain == "localhost" || names.contains(&name),
        // DNS rebinding needs a name.
        HostName(Host::Ipv4(_) | Host::Ipv6(_)) => true,
    })
}
