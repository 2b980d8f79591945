//! Responses from which no challenge can be read.

use errors_core::{ErrorCode, ToolChainError};
use serde_json::json;

use crate::authenticate;
use crate::limits::{MAX_BYTES, MAX_OFFERS};
use crate::object::Flaw;
use crate::quoting::quoted;

/// The schemes of Lightning's paywalls in `WWW-Authenticate`.
const L402: [&str; 2] = ["L402", "LSAT"];

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("The server answered 402 without saying how to pay")]
    Absent,
    #[error("The seller asks for payment by {0}, and Bursar pays by x402 and MPP")]
    OtherProtocol(&'static str),
    #[error("The seller's challenge has {0} bytes, and the limit is {MAX_BYTES}")]
    TooLarge(usize),
    #[error("The seller's challenge has {0} offers, and the limit is {MAX_OFFERS}")]
    TooManyOffers(usize),
    #[error("The seller's challenge {0}")]
    Malformed(#[from] Flaw),
    #[error("The seller's challenge has no {0}")]
    Lacks(&'static str),
    #[error("The seller uses x402 version {}, and Bursar pays versions 1 and 2", quoted(.0))]
    UnknownVersion(String),
}

impl Unreadable {
    /// What a 402 with no challenge is instead, by its `WWW-Authenticate`.
    pub(crate) fn instead(header: &str) -> Self {
        let is_l402 = |scheme: &str| L402.iter().any(|it| it.eq_ignore_ascii_case(scheme));
        match authenticate::read(header).iter().any(|it| is_l402(it.scheme)) {
            true => Self::OtherProtocol("L402"),
            false => Self::Absent,
        }
    }
}

impl From<Unreadable> for ToolChainError {
    fn from(error: Unreadable) -> Self {
        const BROKEN: &str = "Nothing was paid. The fault is the seller's, so the same call will \
            fail again: use another source, or tell the operator.";
        const FOREIGN: &str = "Nothing was paid. Use a seller that takes x402 or MPP on \
            Solana, or tell the operator.";
        const PLAIN: &str = "Nothing was paid. The service may want an account, a plan or credit, \
            which only the operator can arrange: tell the operator, or use another source.";

        let (reason, hint) = match error {
            Unreadable::Absent => ("no_challenge", PLAIN),
            Unreadable::OtherProtocol(_) => ("other_protocol", FOREIGN),
            Unreadable::UnknownVersion(_) => ("unknown_version", FOREIGN),
            Unreadable::TooLarge(_) | Unreadable::TooManyOffers(_) => {
                ("challenge_too_large", BROKEN)
            }
            Unreadable::Malformed(_) | Unreadable::Lacks(_) => ("malformed_challenge", BROKEN),
        };
        Self::new(ErrorCode::UnsupportedPayment, error.to_string())
            .with_detail("reason", reason)
            .with_detail("offered", json!([]))
            .with_hint(hint)
    }
}
