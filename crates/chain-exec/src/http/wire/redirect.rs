//! Works out the request that a redirect asks for, without sending it.

use errors_core::host::may_be_loopback;
use http::Method;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use url::Url;

use super::Request;

/// Why a redirect is not followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("it does not keep both the method and the origin")]
    Elsewhere,
    #[error("it names no http or https URL")]
    NoLocation,
    #[error("there were more than {} redirects", crate::limits::REDIRECTS)]
    TooMany,
    #[error("it leads from https to http")]
    Downgrade,
    #[error("it leads from outside to this machine or a private network")]
    Inward,
    #[error("it would take the body to another origin")]
    Body,
    #[error("it would take a credential to another origin")]
    Credential,
    #[error("it does not say whether the request was carried out")]
    Unclear,
}

/// Where the `location` of a reply from `base` points.
pub(in crate::http) fn locate(base: &Url, location: Option<&str>) -> Result<Url, Refusal> {
    let url = location.and_then(|location| base.join(location).ok());
    url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(Refusal::NoLocation)
}

/// The request that follows `sent`. Any header and any body may hold a credential, so another
/// origin gets neither, and a redirect back does not restore them.
pub(in crate::http) fn follow(sent: &Request, status: u16, url: Url) -> Result<Request, Refusal> {
    if sent.url.scheme() == "https" && url.scheme() != "https" {
        return Err(Refusal::Downgrade);
    }
    if url.host_str().is_some_and(may_be_loopback)
        && !sent.url.host_str().is_some_and(may_be_loopback)
    {
        return Err(Refusal::Inward);
    }
    let mut next = Request { url, ..sent.clone() };
    let becomes_get = match status {
        303 => sent.method != Method::HEAD,
        302 if sent.method == Method::POST => true,
        // To send it again might do the work twice, and a GET would report work that was not done.
        301 | 302 if !sent.method.is_idempotent() => {
            return Err(Refusal::Unclear);
        }
        _ => false,
    };
    if becomes_get {
        (next.method, next.body) = (Method::GET, None);
        next.headers.remove(CONTENT_TYPE);
        next.headers.remove(CONTENT_ENCODING);
    }
    if next.url.origin() != sent.url.origin() {
        if next.body.is_some() {
            return Err(Refusal::Body);
        }
        next.headers.clear();
    }
    Ok(next)
}

#[cfg(test)]
mod tests;
