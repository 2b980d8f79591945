//! Checking the running totals, which limits are judged by, against the journal that they cache.

use std::collections::BTreeMap;

use policy::{Budget, Tally};

use crate::entry::{Cursor, Kind};
use crate::error::Result;
use crate::tables::Tables;

/// Whether the totals of `budget` are what the journal adds up to as far as their cursor.
pub(super) fn add_up(tables: Tables, budget: &Budget) -> Result<bool> {
    // Totals with no cursor are thrown away before they are used.
    let Some(Cursor { head, since }) = tables.cursor(&budget.key)? else { return Ok(true) };
    let (mut expected, mut last) = (BTreeMap::<String, Tally>::new(), 0);
    tables.entries_after(budget.meter, 0, |entry| {
        if entry.seq > head {
            return Ok(false);
        }
        last = entry.seq;
        let has_left = entry.kind == Kind::Spend && entry.at < since;
        if let Some(group) = budget.group_of(&entry.subject).filter(|_| !has_left) {
            entry.add_to(expected.entry(group).or_default())?;
        }
        Ok(true)
    })?;
    expected.retain(|_, tally| *tally != Tally::default());
    // A cursor beyond the journal's end would skip the entries that are yet to come.
    Ok(last == head && tables.tallies(&budget.key)? == expected)
}
