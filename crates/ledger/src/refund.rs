//! Money that came back for a payment.

use serde::{Deserialize, Serialize};

use crate::{Actor, TxSignature};

/// An incoming transfer that the operator has linked to a payment. Limits still count the payment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Refund {
    /// The transfer's id on the cluster.
    pub transaction: TxSignature,
    /// What it brought, in the smallest units of the payment's asset.
    pub units: u64,
    /// Who linked it.
    pub by: Actor,
}

impl Refund {
    /// `by` says that `transaction`, which brought `units`, is a refund.
    pub fn new(transaction: TxSignature, units: u64, by: Actor) -> Self {
        Self { transaction, units, by }
    }
}
