//! Spend, for somebody who is only looking.

use std::time::Duration;

use policy::{Meter, Policy, Standing, Timestamp};

use crate::usage::ENTRIES_AT_ONCE;
use crate::{Agent, Ledger, LedgerError};

const DAY_MILLIS: i64 = 86_400_000;
/// Neither a mutex nor SQLite's lock is fair, so a writer that waits needs a gap.
const GAP: Duration = Duration::from_millis(3);

/// What one agent spent of one asset on one day. A payment counts on the day of its signing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DailySpend {
    /// The start of the day, in UTC.
    pub day: Timestamp,
    /// Who spent it.
    pub agent: Agent,
    /// In the asset's smallest units.
    pub units: u128,
}

impl DailySpend {
    /// The start of the day that `moment` is in.
    pub fn day_of(moment: Timestamp) -> Timestamp {
        Timestamp::from_millis(moment.millis() - moment.millis().rem_euclid(DAY_MILLIS))
    }
}

impl Ledger {
    /// Whether a budget of `policy` has so much to add up that a payment should not be the one to
    /// do it. It only reads.
    pub fn is_far_behind(&self, policy: &Policy) -> Result<bool, LedgerError> {
        self.read(|tables| {
            for (_, budget) in policy.budgets(self.time(tables)?) {
                let cursor = tables.cursor(budget.key.as_str())?;
                let head = cursor.filter(|it| it.since <= budget.since).map_or(0, |it| it.head);
                let mut entries = 0;
                tables.entries_after(budget.meter, head, |_| {
                    entries += 1;
                    Ok(entries < ENTRIES_AT_ONCE)
                })?;
                if entries >= ENTRIES_AT_ONCE {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    /// As [`Self::standings`] for all agents, but a budget that is new or far behind is added up in
    /// short transactions, between which payments go on.
    pub fn standings_at_leisure(&self, policy: &Policy) -> Result<Vec<Standing>, LedgerError> {
        loop {
            let standings = self.write(|tx| {
                let mut past = tx.past(None);
                for (_, budget) in policy.budgets(tx.window_end) {
                    if !past.catch_up(&budget, ENTRIES_AT_ONCE)? {
                        return Ok(None);
                    }
                }
                policy.standings(None, &mut past, tx.window_end).map(Some)
            })?;
            match standings {
                Some(standings) => return Ok(standings),
                None => std::thread::sleep(GAP),
            }
        }
    }

    /// The spend on `meter` on the days that start at or after `since`, oldest first.
    pub fn daily_spend(
        &self,
        meter: Meter,
        since: Timestamp,
    ) -> Result<Vec<DailySpend>, LedgerError> {
        self.browse(|tables| tables.daily_spend(meter, since))
    }
}
