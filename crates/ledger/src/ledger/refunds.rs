//! Linking money that came back to the payment that it is for.

use super::advance::existing;
use crate::{Ledger, LedgerError, Refund, Session, SessionId, State, TxSignature};

/// What became of a refund, with the payment as it now is.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::exhaustive_enums, reason = "the operator must be told exactly what became of it")]
pub enum Refunded {
    /// It is linked, now or since an earlier time.
    Linked(Session),
    /// The payment was not paid.
    Unpaid(Session),
    /// With it, more would have come back than was paid.
    TooMuch(Session),
    /// Its transaction is the refund of this other payment.
    OfAnother(SessionId),
}

impl Ledger {
    /// Links `refund`, which the caller has seen on the cluster, to a payment. Once all of the
    /// payment has come back its reference is free. Its key never is.
    pub fn link_refund(&self, id: &SessionId, refund: &Refund) -> Result<Refunded, LedgerError> {
        self.write(|tx| {
            let before = existing(tx, id)?;
            match tx.tables.refunded_by(&refund.transaction)? {
                Some(linked) if linked == *id => return Ok(Refunded::Linked(before)),
                Some(other) => return Ok(Refunded::OfAnother(other)),
                None if matches!(before.state, State::Settled { .. }) => {}
                None => return Ok(Refunded::Unpaid(before)),
            }
            let mut after = before.clone();
            after.refunds.push(refund.clone());
            if after.refunded().is_some_and(|it| it.units() > before.terms.amount.units()) {
                return Ok(Refunded::TooMuch(before));
            }
            tx.tables.insert_refund(&refund.transaction, id)?;
            // Its money has been seen to move on, and its reference may now go to another payment.
            tx.tables.delete_unfinalized(id)?;
            tx.save(Some(&before), &after, "refunded").map(|()| Refunded::Linked(after))
        })
    }

    /// The payment that `transaction` is a refund of.
    pub fn refunded_by(&self, transaction: &TxSignature) -> Result<Option<SessionId>, LedgerError> {
        self.read(|tables| tables.refunded_by(transaction))
    }
}
