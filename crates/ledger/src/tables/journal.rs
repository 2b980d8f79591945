//! The journal of holds and spend, and the running totals over it.

use std::ops::Range;

use policy::{Meter, Tally, Timestamp};
use rusqlite::Row;

use super::Tables;
use crate::SessionId;
use crate::error::{Fault, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Hold,
    Release,
    Spend,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub(crate) seq: i64,
    pub(crate) kind: Kind,
    pub(crate) units: u128,
    pub(crate) at: Timestamp,
}

/// The sum of the entries up to `head`, leaving out spend from before `since`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Running {
    pub(crate) head: i64,
    pub(crate) since: Timestamp,
    pub(crate) tally: Tally,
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

fn units(text: &str) -> Result<u128> {
    text.parse().map_err(|_| Fault::Inconsistent("an amount is not a number".to_owned()))
}

fn entry(row: &Row) -> Result<Entry> {
    let (seq, kind, amount, at): (i64, String, String, i64) = row.try_into()?;
    let kind = (Kind::ALL.into_iter().find(|known| known.as_str() == kind))
        .ok_or_else(|| Fault::Inconsistent(format!("journal entry {seq} is of no known kind")))?;
    Ok(Entry { seq, kind, units: units(&amount)?, at: Timestamp::from_millis(at) })
}

impl Tables<'_> {
    pub(crate) fn append_entry(
        self,
        session: &SessionId,
        kind: Kind,
        (meter, units): (Meter, u64),
        at: Timestamp,
    ) -> Result<()> {
        self.execute(
            "INSERT INTO journal (session_id, meter, kind, units, at) VALUES (?1, ?2, ?3, ?4, ?5)",
            (session.as_str(), meter.to_string(), kind.as_str(), units.to_string(), at.millis()),
        )
    }

    /// Visits the entries on `meter` that were appended after `head`, in that order.
    pub(crate) fn entries_after(
        self,
        meter: Meter,
        head: i64,
        mut visit: impl FnMut(Entry) -> Result<()>,
    ) -> Result<()> {
        self.scan(
            "SELECT seq, kind, units, at FROM journal WHERE meter = ?1 AND seq > ?2 ORDER BY seq",
            (meter.to_string(), head),
            |row| visit(entry(row)?).map(|()| true),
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
            "SELECT seq, kind, units, at FROM journal
             WHERE kind = 'spend' AND meter = ?1 AND at >= ?2 AND at < ?3 ORDER BY at",
            (meter.to_string(), dates.start.millis(), dates.end.millis()),
            |row| visit(entry(row)?),
        )
    }

    pub(crate) fn running(self, budget: &str) -> Result<Option<Running>> {
        let sql = "SELECT head, since, spent, held FROM tallies WHERE budget = ?1";
        let row: Option<(i64, i64, String, String)> =
            self.first(sql, [budget], |row| row.try_into())?;
        row.map(|(head, since, spent, held)| {
            let tally = Tally { spent: units(&spent)?, held: units(&held)? };
            Ok(Running { head, since: Timestamp::from_millis(since), tally })
        })
        .transpose()
    }

    pub(crate) fn set_running(self, budget: &str, running: Running) -> Result<()> {
        let Running { head, since, tally } = running;
        self.execute(
            "INSERT INTO tallies VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT (budget) DO UPDATE SET head = ?2, since = ?3, spent = ?4, held = ?5",
            (budget, head, since.millis(), tally.spent.to_string(), tally.held.to_string()),
        )
    }
}
