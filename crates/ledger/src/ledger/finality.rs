//! The settled payments that are followed until their block is finalized.

use crate::error::Result;
use crate::write_tx::WriteTx;
use crate::{Ledger, LedgerError, Session, SessionId, State, Unfinalized};

impl Ledger {
    /// Every settled payment whose block may yet be abandoned.
    pub fn unfinalized(&self) -> Result<Vec<Unfinalized>, LedgerError> {
        self.read(|tables| tables.unfinalized())
    }

    /// Notes that these payments need no more following.
    pub fn mark_finalized(&self, ids: &[SessionId]) -> Result<(), LedgerError> {
        self.write(|tx| ids.iter().try_for_each(|id| tx.tables.delete_unfinalized(id)))
    }
}

impl WriteTx<'_> {
    pub(super) fn follow_to_finality(self, session: &Session) -> Result<()> {
        let State::Settled { attempt, landing } = &session.state else { return Ok(()) };
        let Some(transaction) = attempt.transaction().cloned() else { return Ok(()) };
        self.tables.insert_unfinalized(&Unfinalized {
            id: session.id.clone(),
            transaction,
            slot: landing.slot,
            genesis: attempt.genesis.clone(),
            sequence: session.sequence.clone(),
        })
    }
}
