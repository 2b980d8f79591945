//! The `Host` and `Origin` checks, which keep web pages from calling through a visitor's browser.

use std::str::FromStr;

use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue};
use url::{Host, Url};

use super::refusal::Refusal;

/// A name by which clients reach the server, on any port, such as `pay.example.com`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostName(Host);

/// Where a web page comes from, such as `https://app.example.com`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin(url::Origin);

/// Text that is not a [`HostName`], or not an [`Origin`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("must be {0}")]
pub struct InvalidName(&'static str);

impl FromStr for HostName {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let host = Host::parse(text).ok().filter(|_| !text.contains('*'));
        host.map(Self).ok_or(InvalidName("one name with no port, such as pay.example.com"))
    }
}

impl FromStr for Origin {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let is_bare = |url: &Url| url.as_str() == url.origin().ascii_serialization() + "/";
        let url = Url::parse(text).ok().filter(|url| is_bare(url) && !text.contains('*'));
        url.map(|url| Self(url.origin()))
            .ok_or(InvalidName("one origin with no path, such as https://app.example.com"))
    }
}

impl Origin {
    pub(super) fn on_loopback(port: u16) -> impl Iterator<Item = Self> {
        let hosts = ["localhost", "127.0.0.1", "[::1]"].into_iter();
        hosts.filter_map(move |host| format!("http://{host}:{port}").parse().ok())
    }
}

#[derive(Default)]
pub(super) struct Names {
    pub(super) hosts: Vec<HostName>,
    pub(super) origins: Vec<Origin>,
}

impl Names {
    pub(super) fn check(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let hosts = headers.get_all(HOST);
        if hosts.iter().count() != 1 || !hosts.iter().all(|host| self.is_ours(host)) {
            return Err(Refusal::Host);
        }
        let is_allowed = |origin: &HeaderValue| {
            let origin = origin.to_str().ok().and_then(|text| text.parse().ok());
            origin.is_some_and(|origin| self.origins.contains(&origin))
        };
        headers.get_all(ORIGIN).iter().all(is_allowed).then_some(()).ok_or(Refusal::Origin)
    }

    fn is_ours(&self, host: &HeaderValue) -> bool {
        let authority = Authority::try_from(host.as_bytes()).ok();
        let authority = authority.filter(|it| !it.as_str().contains('@'));
        authority.and_then(|it| it.host().parse().ok()).is_some_and(|name| match &name {
            HostName(Host::Domain(domain)) => domain == "localhost" || self.hosts.contains(&name),
            // DNS rebinding needs a name.
            HostName(Host::Ipv4(_) | Host::Ipv6(_)) => true,
        })
    }
}
