//! The ways in which an exchange breaks, told apart by the types of their errors.

use std::error::Error;
use std::{io, iter};

use hyper_util::client::legacy;

/// Why a request has no reply, or its body broke off.

#[derive(Debug, thiserror::Error)]
#[error("the exchange failed")]
pub struct WireError {
    /// How far it got.
    pub kind: WireErrorKind,
    /// It never holds the URL.
    source: Box<dyn Error + Send + Sync>,
}

/// The step at which an exchange broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WireErrorKind {
    /// The name did not resolve.
    Dns,
    /// No connection was made.
    Connect,
    /// None was made in time.
    ConnectTimeout,
    /// The handshake failed.
    Tls,
    /// The connection ended early, or what came over it was not HTTP.
    Reset,
    /// The reply has more headers, or longer ones, than hyper reads.
    HeadTooLarge,
}

impl WireErrorKind {
    /// Whether any of the request can have reached the server.
    pub fn may_have_arrived(self) -> bool {
        matches!(self, Self::Reset | Self::HeadTooLarge)
    }
}

impl WireError {
    /// A failure of this kind, caused by `source`.
    pub fn new(kind: WireErrorKind, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { kind, source: source.into() }
    }

    /// The cause of this type, if there is one beneath it.
    pub fn cause<E: Error + 'static>(&self) -> Option<&E> {
        causes(&*self.source).find_map(|cause| cause.downcast_ref())
    }

    /// The words of whatever noticed it first, such as the system or the check of a certificate.
    pub fn reason(&self) -> String {
        let reasons = causes(&*self.source).map(ToString::to_string);
        reasons.last().unwrap_or_default()
    }
}

impl From<legacy::Error> for WireError {
    fn from(error: legacy::Error) -> Self {
        let io_causes = || causes(&error).filter_map(|cause| cause.downcast_ref::<io::Error>());
        // rustls reports through I/O errors, of kinds that connecting a socket never gives.
        let is_handshake = |cause: &io::Error| {
            matches!(cause.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof)
        };
        let kind = if !error.is_connect() {
            let from_hyper = causes(&error).find_map(|cause| cause.downcast_ref::<hyper::Error>());
            let is_too_large = from_hyper.is_some_and(hyper::Error::is_parse_too_large);
            if is_too_large { WireErrorKind::HeadTooLarge } else { WireErrorKind::Reset }
        } else if causes(&error).any(|cause| cause.is::<Unresolved>()) {
            WireErrorKind::Dns
        } else if io_causes().any(|cause| cause.kind() == io::ErrorKind::TimedOut) {
            WireErrorKind::ConnectTimeout
        } else if io_causes().any(is_handshake) {
            WireErrorKind::Tls
        } else {
            WireErrorKind::Connect
        };
        Self::new(kind, error)
    }
}

/// Everything beneath `error`, including what an I/O error wraps, which its `source` skips.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

/// A resolver's failure, which can be recognised by its type.
#[derive(Debug, thiserror::Error)]
#[error("the name did not resolve")]
pub(crate) struct Unresolved(#[source] pub(crate) io::Error);

#[cfg(test)]
mod tests;
