//! Responses from which no challenge can be read.

use errors_core::{ErrorCode, ToolChainError};
use serde_json::json;

use crate::limits::{MAX_BYTES, MAX_OFFERS};
use crate::object::Flaw;
use crate::quoting::quoted;

/// Other payment protocols, by their scheme in `WWW-Authenticate`.
const PROTOCOLS: [(&str, &str); 3] =
    [("Payment", "the Machine Payments Protocol"), ("L402", "L402"), ("LSAT", "L402")];

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("The server answered 402 without saying how to pay")]
    Absent,
    #[error("The seller asks for payment by {0}, and Bursar pays by x402")]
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
    /// What a 402 with no x402 challenge is instead, by its `WWW-Authenticate`.
    pub(crate) fn instead(authenticate: Option<&str>) -> Self {
        let header = authenticate.unwrap_or_default();
        // Every other piece is inside quotes, where a comma starts nothing.
        let unquoted = header.replace(r"\\", "").replace(r#"\""#, "");
        let unquoted: String = unquoted.split('"').step_by(2).collect();
        let mut schemes = unquoted.split(',').filter_map(|part| part.split_whitespace().next());
        let known = |scheme: &str| PROTOCOLS.iter().find(|p| p.0.eq_ignore_ascii_case(scheme));
        schemes.find_map(known).map_or(Self::Absent, |(_, name)| Self::OtherProtocol(name))
    }
}

impl From<Unreadable> for ToolChainError {
    fn from(error: Unreadable) -> Self {
        const BROKEN: &str = "Nothing was paid. The fault is the seller's, so the same call will \
            fail again: use another source, or tell the operator.";
        const FOREIGN: &str = "Nothing was paid. Use a seller that takes x402 version 1 or 2 on \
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
