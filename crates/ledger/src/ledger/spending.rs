//! Spend, for somebody who is only looking.

use crate::DailySpend;
use crate::{Ledger, LedgerError};
use policy::{Meter, Timestamp};

impl Ledger {
    /// The spend on `meter` on the days that start at or after `since`, oldest first.
    pub fn daily_spend(
        &self,
        meter: Meter,
        since: Timestamp,
    ) -> Result<Vec<DailySpend>, LedgerError> {
        self.browse(|tables| tables.daily_spend(meter, since))
    }
}
