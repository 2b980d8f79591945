//! What the ledger keeps in order to compare itself with the wallet's history.

use crate::{DigestKey, Ledger, LedgerError, TxSignature};

impl Ledger {
    /// The key of the digests that transactions carry, once one has been stored.
    pub fn digest_key(&self) -> Result<Option<DigestKey>, LedgerError> {
        self.read(|tables| tables.digest_key())
    }

    /// Stores `key` unless there is one already, and gives the one that is stored.
    pub fn store_digest_key(&self, key: &DigestKey) -> Result<DigestKey, LedgerError> {
        self.write(|tx| match tx.tables.digest_key()? {
            Some(stored) => Ok(stored),
            None => tx.tables.set_digest_key(key).map(|()| key.clone()),
        })
    }

    /// For each signature, whether it is a transaction's that the ledger has.
    pub fn has_transactions(&self, signatures: &[TxSignature]) -> Result<Vec<bool>, LedgerError> {
        self.read(|tables| signatures.iter().map(|it| tables.has_transaction(it)).collect())
    }

    /// Before this slot, the wallet's history on the cluster of `genesis` has nothing that the
    /// ledger lacks.
    pub fn compared_slot(&self, genesis: &str) -> Result<u64, LedgerError> {
        self.read(|tables| {
            if let Some(slot) = tables.compared_slot(genesis)? {
                return Ok(slot);
            }
            // A ledger of format 1 may have a long history, and is taken to be whole so far.
            let last = tables.last_settled()?.filter(|it| !it.is_recovered);
            let attempt = last.as_ref().and_then(|session| session.state.attempt());
            let is_format_1 = tables.digest_key()?.is_none();
            Ok(attempt.filter(|it| is_format_1 && it.genesis == genesis).map_or(0, |it| it.slot))
        })
    }

    /// Whether any payment has settled.
    pub fn has_settled_any(&self) -> Result<bool, LedgerError> {
        self.read(|tables| Ok(tables.last_settled()?.is_some()))
    }

    /// Whether a recovery has begun, and none has found all that the ledger lacks.
    pub fn is_recovering(&self) -> Result<bool, LedgerError> {
        self.read(|tables| tables.is_recovering())
    }

    /// Sets what [`Self::is_recovering`] says.
    pub fn set_recovering(&self, is_recovering: bool) -> Result<(), LedgerError> {
        self.write(|tx| tx.tables.set_recovering(is_recovering))
    }

    /// Raises [`Self::compared_slot`] to `slot`.
    pub fn set_compared_slot(&self, genesis: &str, slot: u64) -> Result<(), LedgerError> {
        self.write(|tx| match tx.tables.compared_slot(genesis)? {
            Some(stored) if stored >= slot => Ok(()),
            _ => tx.tables.set_compared_slot(genesis, slot),
        })
    }
}
