//! What was paid and what was not, for somebody who is only looking.

use policy::{Meter, Timestamp};

use crate::{Ledger, LedgerError, Session, Spend};

impl Ledger {
    /// What was paid on `meter` in the quarters that start at or after `since`, oldest first.
    pub fn spend(&self, meter: Meter, since: Timestamp) -> Result<Vec<Spend>, LedgerError> {
        self.browse(|tables| tables.spend(meter, since))
    }

    /// The latest `limit` payments that have [failed](Session::has_failed) since `since`, each with
    /// when it did. One whose key has been used again is left out.
    pub fn failures(
        &self,
        since: Timestamp,
        limit: u32,
    ) -> Result<Vec<(Session, Timestamp)>, LedgerError> {
        self.view_current(crate::database::Access::Browse, |view| {
            view.tables().failures(since, limit)
        })
    }
}
