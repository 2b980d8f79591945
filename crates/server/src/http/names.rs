//! The `Host` and `Origin` checks, which keep web pages from calling through a visitor's browser.

use std::str::FromStr;

use axum::http::header::ORIGIN;
use axum::http::{HeaderMap, HeaderValue};
use listener::HostName;
use url::Url;

use super::refusal::Refusal;

/// Where a web page comes from, such as `https://app.example.com`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin(url::Origin);

/// Text that is not an [`Origin`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("must be one origin with no path, such as https://app.example.com")]
#[non_exhaustive]
pub struct InvalidOrigin;

impl FromStr for Origin {
    type Err = InvalidOrigin;

    fn from_str(text: &str) -> Result<Self, InvalidOrigin> {
        let is_bare = |url: &Url| url.as_str() == url.origin().ascii_serialization() + "/";
        let url = Url::parse(text).ok().filter(|url| is_bare(url) && !text.contains('*'));
        url.map(|url| Self(url.origin())).ok_or(InvalidOrigin)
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
        if !listener::is_for_us(headers, &self.hosts) {
            return Err(Refusal::Host);
        }
        let is_allowed = |origin: &HeaderValue| {
            let origin = origin.to_str().ok().and_then(|text| text.parse().ok());
            origin.is_some_and(|origin| self.origins.contains(&origin))
        };
        headers.get_all(ORIGIN).iter().all(is_allowed).then_some(()).ok_or(Refusal::Origin)
    }
}
