//! Why an offer cannot be paid.

use errors_core::printable;

use crate::quoting::quoted;

/// In the order in which they are looked for, so the greatest belongs to the offer that came
/// nearest to being paid. Each completes "The offer cannot be paid:".
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(crate) enum Problem {
    #[error("it {0}")]
    Unreadable(String),
    #[error("it is for the network {}, and the wallet is on `{ours}`", quoted(.theirs))]
    OtherNetwork { theirs: String, ours: String },
    #[error("it uses the scheme {}, and Bursar pays `{ours}`", quoted(.theirs))]
    OtherScheme { theirs: String, ours: &'static str },
    #[error("its {part} {fault}")]
    Malformed { part: &'static str, fault: String },
    #[error("it names no fee payer")]
    NoFeePayer,
    #[error("it needs {0}, which Bursar does not support")]
    Needs(String),
    /// The caller's own reason.
    #[error("{}", printable(.0))]
    Declined(String),
}

impl Problem {
    pub(crate) fn reason(&self) -> &'static str {
        match self {
            Self::Unreadable(_) | Self::Malformed { .. } => "malformed_offer",
            Self::OtherNetwork { .. } => "other_network",
            Self::OtherScheme { .. } => "unsupported_scheme",
            Self::NoFeePayer => "missing_fee_payer",
            Self::Needs(_) => "unsupported_feature",
            Self::Declined(_) => "offer_declined",
        }
    }

    pub(crate) fn hint(&self) -> &'static str {
        match self {
            Self::Unreadable(_) | Self::Malformed { .. } | Self::NoFeePayer => {
                "Nothing was paid. The fault is the seller's, so the same call will fail again: \
                 use another source, or tell the operator."
            }
            Self::OtherNetwork { .. } => {
                "Nothing was paid. Only the operator can change the wallet's network: use a \
                 seller on that network, or show the operator `details.offered`."
            }
            Self::OtherScheme { .. } | Self::Needs(_) => {
                "Nothing was paid. Use an endpoint that sells at a fixed price to one recipient, \
                 or show the operator `details.offered`."
            }
            Self::Declined(_) => {
                "Nothing was paid. `details.offered` gives the problem with each offer: use \
                 another source, or show it to the operator."
            }
        }
    }
}
