//! What a payment is for, and what follows from that.

use serde::{Deserialize, Serialize};

use crate::Purchase;

/// What a payment is for. A transfer is stored as nothing, and a purchase as its request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
#[expect(clippy::exhaustive_enums, reason = "whoever describes a payment must know every kind")]
pub enum PaymentKind {
    /// It pays a recipient that the agent named.
    #[default]
    Transfer,
    /// It pays for the response to this request. Amount and recipient are the seller's.
    Purchase(Purchase),
}

impl PaymentKind {
    /// The request that it pays for, if there is one.
    pub fn request(&self) -> Option<&Purchase> {
        match self {
            Self::Transfer => None,
            Self::Purchase(request) => Some(request),
        }
    }

    /// Whether any server can sign and send it, and sign again once a transaction has expired.
    /// Otherwise only an agent's call can, because the ledger has no more than a request's hash.
    pub fn runs_unattended(&self) -> bool {
        match self {
            Self::Transfer => true,
            Self::Purchase(_) => false,
        }
    }

    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}
