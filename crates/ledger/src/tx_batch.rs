//! One transaction, in which one or several operations are made and then committed together.
//!
//! There are no savepoints. An operation that fails half-way spoils the batch, which then cannot
//! be committed, and the [writer](crate::ledger) makes its other operations again.

use std::sync::Arc;

use policy::Timestamp;

use crate::database::Transaction;
use crate::error::{DatabaseErrorKind, Result, StoreError};
use crate::tables::{CachedTransaction, Tables};
use crate::write_tx::WriteTx;
use crate::{Clock, ClockLag};

/// Says whether the caller of a write has given up.
pub(crate) type IsAbandoned = Arc<dyn Fn() -> bool + Send + Sync>;

pub(crate) struct TxBatch {
    transaction: CachedTransaction,
    /// The clock is read once, so all of its operations happen at one moment.
    clock: Timestamp,
    callers: Vec<IsAbandoned>,
    is_spoiled: bool,
}

impl TxBatch {
    /// Without `clock` it goes by the database's.
    pub(crate) fn new(
        transaction: Box<dyn Transaction>,
        clock: Option<&dyn Clock>,
    ) -> Result<Self> {
        let transaction = CachedTransaction::new(transaction);
        let clock = clock.map_or_else(|| transaction.database.now(), |clock| Ok(clock.now()))?;
        Ok(Self { transaction, clock, callers: Vec::new(), is_spoiled: false })
    }

    pub(crate) fn tables(&self) -> Tables<'_> {
        Tables(&self.transaction)
    }

    /// What the clock says, which may be behind the ledger's time.
    pub(crate) fn clock(&self) -> Timestamp {
        self.clock
    }

    /// The clock's time, unless an earlier write has used a later one.
    pub(crate) fn now(&self) -> Result<Timestamp> {
        Ok(self.clock.max(self.tables().latest_time()?))
    }

    /// See [`WriteTx::window_end`].
    pub(crate) fn window_end(&self) -> Result<Timestamp> {
        let now = self.now()?;
        Ok(ClockLag::between(self.clock, now).map_or(now, |lag| lag.clock))
    }

    pub(crate) fn is_spoiled(&self) -> bool {
        self.is_spoiled
    }

    /// Moves the ledger's time on, at the start of a write.
    pub(crate) fn start_write(&self) -> Result<WriteTx<'_>> {
        let tx =
            WriteTx { tables: self.tables(), now: self.now()?, window_end: self.window_end()? };
        tx.tables.set_time(tx.now).map(|()| tx)
    }

    pub(crate) fn write<T>(
        &mut self,
        caller: Option<&IsAbandoned>,
        work: impl FnOnce(WriteTx) -> Result<T>,
    ) -> Result<T> {
        if caller.is_some_and(|is_abandoned| is_abandoned()) {
            return Err(StoreError::Abandoned);
        }
        self.callers.extend(caller.cloned());
        self.attempt(|batch| {
            let tx = batch.start_write()?;
            // First, so that no operation ever sees a session that should have expired.
            tx.expire_idle()?;
            batch.transaction.has_written.set(false);
            work(tx)
        })
    }

    /// Runs `work`, and notes whether the batch is still whole after it, even if it panics.
    pub(crate) fn attempt<T>(&mut self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        if std::mem::replace(&mut self.is_spoiled, true) {
            return Err(spoiled());
        }
        let answer = work(self);
        self.is_spoiled = match &answer {
            Ok(_) | Err(StoreError::Behind) => false,
            Err(StoreError::Policy(_)) => self.transaction.has_written.get(),
            Err(_) => true,
        };
        answer
    }

    /// The transaction with everything written to it, unless it must not be committed.
    pub(crate) fn finish(self) -> Result<Box<dyn Transaction>> {
        if self.is_spoiled {
            return Err(spoiled());
        }
        self.tables().flush()?;
        if self.callers.iter().any(|is_abandoned| is_abandoned()) {
            return Err(StoreError::Abandoned);
        }
        Ok(self.transaction.database)
    }
}

pub(crate) fn spoiled() -> StoreError {
    StoreError::Database(DatabaseErrorKind::Undone, "the transaction was rolled back".into())
}
