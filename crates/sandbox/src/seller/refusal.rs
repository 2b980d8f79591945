//! Why a seller does not take a payment.

use crate::SandboxError;

/// Why a payment was not taken. It reads as the `error` of a challenge.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The request has no payment.
    #[error("Payment required")]
    Unpaid,
    /// The payment breaks a rule of its protocol, or is for other terms.
    #[error("The payment {0}")]
    Invalid(&'static str),
    /// The cluster did not take the transaction.
    #[error("{0}")]
    Failed(String),
    /// The cluster itself is out of order.
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
}
