//! Money that came back for a payment.

use policy::Amount;
use serde::{Deserialize, Serialize};

use crate::{Actor, Session, TxSignature};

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

impl Session {
    /// What has come back for it, if anything has.
    pub fn refunded(&self) -> Option<Amount> {
        let units = self.refunds.iter().map(|it| it.units).reduce(u64::saturating_add)?;
        Some(Amount::new(self.terms.amount.asset().clone(), units))
    }

    /// Whether all of it has come back, so that its reference may be paid again.
    pub fn is_fully_refunded(&self) -> bool {
        self.refunded().is_some_and(|it| it.units() >= self.terms.amount.units())
    }
}
