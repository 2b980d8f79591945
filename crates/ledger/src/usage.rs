//! The journal, as the policy reads it.
//!
//! A limit check never adds up the past. Each budget has running totals, which are moved forward
//! over the entries appended since they were last used and past the spend that has left the window.
//! An entry is read twice for a budget in all, however many payments the window holds.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::{Occupied, Vacant};

use policy::{Address, Budget, Request, Tally, Timestamp, Usage};

use crate::error::{Result, StoreError};
use crate::tables::{Cursor, Entry, Kind, Tables};

/// As many entries of the journal as other writers can be made to wait for.
pub(crate) const ENTRIES_AT_ONCE: u64 = 1000;
const END_OF_TIME: Timestamp = Timestamp::from_millis(i64::MAX);

pub(crate) struct LedgerUsage<'a> {
    pub(crate) tables: Tables<'a>,
    /// The hold of the session being judged, which is left out.
    pub(crate) own_hold: Option<Request>,
    /// Makes every budget look unused.
    pub(crate) counts_nothing: bool,
    /// False in a transaction that only reads.
    pub(crate) stores_totals: bool,
    /// Whether to fail with [`StoreError::Behind`] rather than read a long stretch of the journal.
    pub(crate) may_defer: bool,
}

/// How a budget's totals now differ from those that are stored.
struct Update {
    changed: BTreeMap<String, Tally>,
    cursor: Cursor,
    /// Whether the stored totals count for nothing, as when the window has grown.
    starts_over: bool,
    /// False if the journal may have more entries.
    is_complete: bool,
}

impl<'a> LedgerUsage<'a> {
    pub(crate) fn read_only(tables: Tables<'a>) -> Self {
        Self {
            tables,
            own_hold: None,
            counts_nothing: false,
            stores_totals: false,
            may_defer: false,
        }
    }

    /// Brings the budget's totals up to the start of its window, and over at most `most` new entries
    /// of the journal. False if there may be more.
    pub(crate) fn catch_up(&self, budget: &Budget, most: u64) -> Result<bool> {
        let update = self.update(budget, most)?;
        self.store(&budget.key, &update).map(|()| update.is_complete)
    }

    fn store(&self, key: &str, update: &Update) -> Result<()> {
        if update.starts_over {
            self.tables.forget_tallies(key)?;
        }
        (update.changed.iter())
            .try_for_each(|(group, tally)| self.tables.set_tally(key, group, *tally))?;
        self.tables.set_cursor(key, update.cursor)
    }

    fn update(&self, budget: &Budget, mut most: u64) -> Result<Update> {
        let (tables, key) = (self.tables, budget.key.as_str());
        let stored = tables.cursor(key)?.filter(|cursor| cursor.since <= budget.since);
        let starts_over = stored.is_none();
        let Cursor { mut head, since } = stored.unwrap_or(Cursor { head: 0, since: budget.since });

        let mut changed: BTreeMap<String, Tally> = BTreeMap::new();
        let mut change = |entry: &Entry, how: fn(&Entry, &mut Tally) -> Result<()>| {
            let Some(group) = budget.group_of(&entry.subject) else { return Ok(()) };
            match changed.entry(group) {
                Occupied(known) => how(entry, known.into_mut()),
                Vacant(new) if starts_over => how(entry, new.insert(Tally::default())),
                Vacant(new) => {
                    let stored = tables.tally(key, new.key())?;
                    how(entry, new.insert(stored))
                }
            }
        };
        tables.spend_in(budget.meter, since..budget.since, |entry| {
            if entry.seq <= head {
                change(&entry, Entry::take_from)?;
            }
            Ok(true)
        })?;
        tables.entries_after(budget.meter, head, |entry| {
            head = entry.seq;
            let has_left = entry.kind == Kind::Spend && entry.at < budget.since;
            if !has_left {
                change(&entry, Entry::add_to)?;
            }
            most = most.saturating_sub(1);
            Ok(most > 0)
        })?;

        let cursor = Cursor { head, since: budget.since };
        Ok(Update { changed, cursor, starts_over, is_complete: most > 0 })
    }
}

impl Usage for LedgerUsage<'_> {
    type Error = StoreError;

    fn tally(&mut self, budget: &Budget) -> Result<Tally> {
        if self.counts_nothing {
            return Ok(Tally::default());
        }
        let most = if self.may_defer { ENTRIES_AT_ONCE } else { u64::MAX };
        let (key, update) = (&budget.key, self.update(budget, most)?);
        if !update.is_complete {
            return Err(StoreError::Behind(None));
        }
        if self.stores_totals {
            self.store(key, &update)?;
        }
        let Update { changed, starts_over, .. } = update;
        let Some(group) = &budget.group else {
            let mut all = if starts_over { BTreeMap::new() } else { self.tables.tallies(key)? };
            all.extend(changed);
            return Ok(Tally::fullest(all.into_values()));
        };
        let tally = match changed.get(group) {
            Some(tally) => *tally,
            None if starts_over => Tally::default(),
            None => self.tables.tally(key, group)?,
        };
        let own =
            self.own_hold.as_ref().filter(|own| budget.group_of(own.subject()) == budget.group);
        let own = own.map_or(0, |own| own.units_on(budget.meter));
        Ok(Tally { held: less(tally.held, own.into())?, ..tally })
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

impl Entry {
    pub(crate) fn add_to(&self, tally: &mut Tally) -> Result<()> {
        match self.kind {
            Kind::Hold => tally.held += self.units,
            Kind::Release => tally.held = less(tally.held, self.units)?,
            Kind::Spend => tally.spent += self.units,
        }
        Ok(())
    }

    /// For spend that has left the window.
    fn take_from(&self, tally: &mut Tally) -> Result<()> {
        tally.spent = less(tally.spent, self.units)?;
        Ok(())
    }
}

fn less(total: u128, units: u128) -> Result<u128> {
    total
        .checked_sub(units)
        .ok_or_else(|| StoreError::Inconsistent("a total is below zero".to_owned()))
}
