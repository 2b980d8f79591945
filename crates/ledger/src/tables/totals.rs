//! The running totals over the journal.

use std::collections::BTreeMap;
use std::mem;

use policy::Tally;
use sha2::{Digest, Sha256};

use super::Tables;
use super::cache::Totals;
use crate::entry::{Cursor, units};
use crate::error::Result;

impl Tables<'_> {
    pub(crate) fn cursor(self, budget: &str) -> Result<Option<Cursor>> {
        self.totals(budget, |totals| totals.cursor)
    }

    pub(crate) fn set_cursor(self, budget: &str, cursor: Cursor) -> Result<()> {
        self.totals(budget, |totals| {
            totals.is_cursor_changed |= totals.cursor.replace(cursor) != Some(cursor);
        })
    }

    pub(crate) fn tally(self, budget: &str, group: &str) -> Result<Tally> {
        let cached = self.totals(budget, |totals| {
            totals.tallies.get(group).copied().or(totals.is_cleared.then(Tally::default))
        })?;
        if let Some(tally) = cached {
            return Ok(tally);
        }
        let sql = "SELECT spent, held FROM tallies WHERE budget = ?1 AND grp = ?2";
        let stored =
            self.first(sql, (short(budget), group))?.map_or(Ok(Tally::default()), tally)?;
        self.totals(budget, |totals| *totals.tallies.entry(group.to_owned()).or_insert(stored))
    }

    /// Those of every group that has used any of the budget.
    pub(crate) fn tallies(self, budget: &str) -> Result<BTreeMap<String, Tally>> {
        let (cached, is_cleared) = self.totals(budget, |it| (it.tallies.clone(), it.is_cleared))?;
        let mut all = BTreeMap::new();
        if !is_cleared {
            let sql = "SELECT grp, spent, held FROM tallies WHERE budget = ?1";
            for (group, spent, held) in self.all(sql, [short(budget)])? {
                all.insert(group, tally((spent, held))?);
            }
        }
        all.extend(cached);
        all.retain(|_, tally| *tally != Tally::default());
        Ok(all)
    }

    pub(crate) fn set_tally(self, budget: &str, group: String, tally: Tally) -> Result<()> {
        self.totals(budget, |totals| {
            totals.tallies.insert(group.clone(), tally);
            totals.changed.insert(group);
        })
    }

    pub(crate) fn forget_totals(self, budget: &str) -> Result<()> {
        self.totals(budget, |totals| *totals = Totals { is_cleared: true, ..Totals::default() })
    }

    fn totals<T>(self, budget: &str, with: impl FnOnce(&mut Totals) -> T) -> Result<T> {
        if let Some(totals) = self.cache().totals.get_mut(budget) {
            return Ok(with(totals));
        }
        let row =
            self.first("SELECT head, since FROM cursors WHERE budget = ?1", [short(budget)])?;
        let cursor = row.map(|(head, since)| Cursor { head, since });
        let totals = Totals { cursor, ..Totals::default() };
        Ok(with(self.cache().totals.entry(budget.to_owned()).or_insert(totals)))
    }

    pub(super) fn flush_totals(self) -> Result<()> {
        let all = mem::take(&mut self.cache().totals);
        for (budget, totals) in all {
            let budget = short(&budget);
            if totals.is_cleared {
                self.execute("DELETE FROM tallies WHERE budget = ?1", [&budget])?;
            }
            for (group, tally) in totals.tallies.iter().filter(|it| totals.changed.contains(it.0)) {
                self.store_tally(&budget, group, *tally)?;
            }
            if let Some(Cursor { head, since }) = totals.cursor.filter(|_| totals.is_cursor_changed)
            {
                let sql = "INSERT INTO cursors VALUES (?1, ?2, ?3)
                     ON CONFLICT (budget) DO UPDATE SET head = ?2, since = ?3";
                self.execute(sql, (budget, head, since))?;
            }
        }
        Ok(())
    }

    fn store_tally(self, budget: &str, group: &str, tally: Tally) -> Result<()> {
        if tally == Tally::default() {
            return self
                .execute("DELETE FROM tallies WHERE budget = ?1 AND grp = ?2", (budget, group));
        }
        self.execute(
            "INSERT INTO tallies VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (budget, grp) DO UPDATE SET spent = ?3, held = ?4",
            (budget, group, tally.spent.to_string(), tally.held.to_string()),
        )
    }
}

/// A budget's key lists its scope, which can be longer than an index allows.
fn short(budget: &str) -> String {
    hex::encode(&Sha256::digest(budget)[..16])
}

fn tally((spent, held): (String, String)) -> Result<Tally> {
    Ok(Tally { spent: units(&spent)?, held: units(&held)? })
}
