//! The journal of holds and spend, and the running totals over it.

use std::collections::BTreeMap;
use std::ops::Range;

use policy::{Meter, Subject, Tally, Timestamp};
use sha2::{Digest, Sha256};

use super::Tables;
use crate::SessionId;
use crate::error::{Result, StoreError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Hold,
    Release,
    Spend,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) seq: i64,
    pub(crate) kind: Kind,
    pub(crate) units: u128,
    pub(crate) at: Timestamp,
    pub(crate) subject: Subject,
}

/// A budget's tallies are of the entries up to `head`, leaving out spend from before `since`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cursor {
    pub(crate) head: i64,
    pub(crate) since: Timestamp,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Hold, Self::Release, Self::Spend];

    fn as_str(self) -> &'static str {
        match self {
            Self::Hold => "hold",
            Self::Release => "release",
            Self::Spend => "spend",
        }
    }
}

pub(super) fn units(text: &str) -> Result<u128> {
    text.parse().map_err(|_| StoreError::Inconsistent("an amount is not a number".to_owned()))
}

/// A budget's key lists its scope, which can be longer than an index allows.
fn short(budget: &str) -> String {
    hex::encode(&Sha256::digest(budget)[..16])
}

fn entry(row: (i64, String, String, Timestamp, String)) -> Result<Entry> {
    let (seq, kind, amount, at, subject) = row;
    let kind = (Kind::ALL.into_iter().find(|known| known.as_str() == kind)).ok_or_else(|| {
        StoreError::Inconsistent(format!("journal entry {seq} is of no known kind"))
    })?;
    let subject = serde_json::from_str(&subject)?;
    Ok(Entry { seq, kind, units: units(&amount)?, at, subject })
}

impl Tables<'_> {
    pub(crate) fn append_entry(
        self,
        session: &SessionId,
        kind: Kind,
        (meter, units, subject): (Meter, u64, &Subject),
        at: Timestamp,
    ) -> Result<()> {
        self.execute(
            "INSERT INTO journal (session_id, meter, kind, units, at, subject)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            (
                session.as_str(),
                meter.to_string(),
                kind.as_str(),
                units.to_string(),
                at.millis(),
                serde_json::to_string(subject)?,
            ),
        )
    }

    /// Visits the entries on `meter` that were appended after `head`, in that order, while `visit`
    /// returns true.
    pub(crate) fn entries_after(
        self,
        meter: Meter,
        head: i64,
        mut visit: impl FnMut(Entry) -> Result<bool>,
    ) -> Result<()> {
        self.scan(
            "SELECT seq, kind, units, at, subject FROM journal
             WHERE meter = ?1 AND seq > ?2 ORDER BY seq",
            (meter.to_string(), head),
            |row| visit(entry(row)?),
        )
    }

    /// Visits the spend on `meter` dated in `dates`, oldest first, while `visit` returns true.
    pub(crate) fn spend_in(
        self,
        meter: Meter,
        dates: Range<Timestamp>,
        mut visit: impl FnMut(Entry) -> Result<bool>,
    ) -> Result<()> {
        self.scan(
            "SELECT seq, kind, units, at, subject FROM journal
             WHERE kind = 'spend' AND meter = ?1 AND at >= ?2 AND at < ?3 ORDER BY at",
            (meter.to_string(), dates.start.millis(), dates.end.millis()),
            |row| visit(entry(row)?),
        )
    }

    pub(crate) fn cursor(self, budget: &str) -> Result<Option<Cursor>> {
        let row =
            self.first("SELECT head, since FROM cursors WHERE budget = ?1", [short(budget)])?;
        Ok(row.map(|(head, since)| Cursor { head, since }))
    }

    pub(crate) fn set_cursor(self, budget: &str, Cursor { head, since }: Cursor) -> Result<()> {
        self.execute(
            "INSERT INTO cursors VALUES (?1, ?2, ?3)
             ON CONFLICT (budget) DO UPDATE SET head = ?2, since = ?3",
            (short(budget), head, since),
        )
    }

    pub(crate) fn tally(self, budget: &str, group: &str) -> Result<Tally> {
        let sql = "SELECT spent, held FROM tallies WHERE budget = ?1 AND grp = ?2";
        self.first(sql, (short(budget), group))?.map_or(Ok(Tally::default()), tally)
    }

    pub(crate) fn tallies(self, budget: &str) -> Result<BTreeMap<String, Tally>> {
        let sql = "SELECT grp, spent, held FROM tallies WHERE budget = ?1";
        let rows = self.all(sql, [short(budget)])?.into_iter();
        rows.map(|(group, spent, held)| Ok((group, tally((spent, held))?))).collect()
    }

    pub(crate) fn set_tally(self, budget: &str, group: &str, tally: Tally) -> Result<()> {
        if tally == Tally::default() {
            return self.execute(
                "DELETE FROM tallies WHERE budget = ?1 AND grp = ?2",
                (short(budget), group),
            );
        }
        self.execute(
            "INSERT INTO tallies VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (budget, grp) DO UPDATE SET spent = ?3, held = ?4",
            (short(budget), group, tally.spent.to_string(), tally.held.to_string()),
        )
    }

    pub(crate) fn forget_tallies(self, budget: &str) -> Result<()> {
        self.execute("DELETE FROM tallies WHERE budget = ?1", [short(budget)])
    }
}

fn tally((spent, held): (String, String)) -> Result<Tally> {
    Ok(Tally { spent: units(&spent)?, held: units(&held)? })
}
