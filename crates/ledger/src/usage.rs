//! The journal, as the policy reads it.
//!
//! A limit check never adds up the past. Each budget has running totals, which are moved forward
//! over the entries appended since they were last used and past the spend that has left the window.
//! An entry is read twice for a budget in all, however many payments the window holds.

use policy::{Address, Budget, Request, Tally, Timestamp, Usage};

use crate::entry::{Cursor, Entry, Kind, less};
use crate::error::{Result, StoreError};
use crate::tables::Tables;

/// As many entries of the journal as other writers can be made to wait for.
const ENTRIES_AT_ONCE: u32 = 1000;
const END_OF_TIME: Timestamp = Timestamp::from_millis(i64::MAX);

pub(crate) struct LedgerUsage<'a> {
    pub(crate) tables: Tables<'a>,
    /// The hold of the session being judged, which is left out.
    pub(crate) own_hold: Option<Request>,
    /// Makes every budget look unused.
    pub(crate) counts_nothing: bool,
}

impl<'a> LedgerUsage<'a> {
    pub(crate) fn new(tables: Tables<'a>) -> Self {
        Self { tables, own_hold: None, counts_nothing: false }
    }

    /// Moves the budget's totals on, and fails with [`StoreError::Behind`] if that has taken as
    /// many entries as may be read at once. The next try goes on from there.
    pub(crate) fn catch_up(&self, budget: &Budget) -> Result<()> {
        let (tables, key) = (self.tables, budget.key.as_str());
        let stored = tables.cursor(key)?.filter(|cursor| cursor.since <= budget.since);
        if stored.is_none() {
            tables.forget_totals(key)?;
        }
        let Cursor { mut head, since } = stored.unwrap_or(Cursor { head: 0, since: budget.since });
        let change = |entry: &Entry, how: fn(&Entry, &mut Tally) -> Result<()>| {
            let Some(group) = budget.group_of(&entry.subject) else { return Ok(()) };
            let mut tally = tables.tally(key, &group)?;
            how(entry, &mut tally)?;
            tables.set_tally(key, group, tally)
        };

        let (mut room, mut reached, mut last_date) = (ENTRIES_AT_ONCE, budget.since, since);
        tables.spend_in(budget.meter, since..budget.since, |entry| {
            // A cursor cannot point between two entries of one date.
            if room == 0 && entry.at > last_date {
                reached = entry.at;
                return Ok(false);
            }
            (room, last_date) = (room.saturating_sub(1), entry.at);
            if entry.seq <= head {
                change(&entry, Entry::take_from)?;
            }
            Ok(true)
        })?;
        if room > 0 {
            tables.entries_after(budget.meter, head, |entry| {
                (room, head) = (room - 1, entry.seq);
                let has_left = entry.kind == Kind::Spend && entry.at < budget.since;
                if !has_left {
                    change(&entry, Entry::add_to)?;
                }
                Ok(room > 0)
            })?;
        }
        tables.set_cursor(key, Cursor { head, since: reached })?;
        if room > 0 { Ok(()) } else { Err(StoreError::Behind) }
    }
}

impl Usage for LedgerUsage<'_> {
    type Error = StoreError;

    fn tally(&mut self, budget: &Budget) -> Result<Tally> {
        if self.counts_nothing {
            return Ok(Tally::default());
        }
        self.catch_up(budget)?;
        let Some(group) = &budget.group else {
            return Ok(Tally::fullest(self.tables.tallies(&budget.key)?.into_values()));
        };
        let tally = self.tables.tally(&budget.key, group)?;
        let own =
            self.own_hold.as_ref().filter(|own| budget.group_of(own.subject()) == budget.group);
        let own = own.map_or(0, |own| own.units_on(budget.meter));
        Ok(Tally { held: less(tally.held, own.into())?, ..tally })
    }

    fn fullest_group(&mut self, budget: &Budget) -> Result<Option<String>> {
        Ok(Tally::fullest_group(self.tables.tallies(&budget.key)?))
    }

    fn reaches(&mut self, budget: &Budget, units: u128) -> Result<Option<Timestamp>> {
        let (mut total, mut reached) = (0, None);
        self.tables.spend_in(budget.meter, budget.since..END_OF_TIME, |entry| {
            if budget.group_of(&entry.subject) == budget.group {
                total += entry.units;
                reached = (total >= units).then_some(entry.at);
            }
            Ok(reached.is_none())
        })?;
        Ok(reached)
    }

    fn has_paid(&mut self, payee: Address) -> Result<bool> {
        self.tables.has_paid(payee)
    }
}
