//! The journal of holds and spend.

use std::ops::Range;

use policy::{Meter, Subject, Timestamp};

use super::Tables;
use super::cache::Tail;
use crate::entry::{Entry, Kind, units};
use crate::error::{Result, StoreError};

const ENTRIES: &str = "SELECT seq, kind, units, at, coalesce(journal.subject,
       (SELECT subject FROM subjects WHERE subjects.session = journal.session), '') AS subject
     FROM journal WHERE meter = ?1";

fn entry(row: (i64, String, String, Timestamp, String)) -> Result<Entry> {
    let (seq, kind, amount, at, subject) = row;
    let kind = (Kind::ALL.into_iter().find(|known| known.as_str() == kind)).ok_or_else(|| {
        StoreError::Inconsistent(format!("journal entry {seq} is of no known kind"))
    })?;
    let subject = serde_json::from_str(&subject)?;
    Ok(Entry { seq, kind, units: units(&amount)?, at, subject })
}

impl Tables<'_> {
    /// Stores once what all of a session's entries share, before the first that needs it.
    pub(crate) fn insert_subject(
        self,
        session: i64,
        subject: &Subject,
        is_new: bool,
    ) -> Result<()> {
        let is_stored = || self.exists("SELECT 1 FROM subjects WHERE session = ?1", [session]);
        if !is_shared(subject) || (!is_new && is_stored()?) {
            return Ok(());
        }
        self.insert("subjects", (session, serde_json::to_string(subject)?))
    }

    /// `session` is the session's `seq`.
    pub(crate) fn append_entry(
        self,
        session: i64,
        kind: Kind,
        (meter, units, subject): (Meter, u64, &Subject),
        at: Timestamp,
    ) -> Result<()> {
        let seq = self.head(|head| {
            head.last_entry += 1;
            head.last_entry
        })?;
        if let Some(Tail { entries, .. }) = self.cache().tails.get_mut(&meter) {
            entries.push(Entry { seq, kind, units: units.into(), at, subject: subject.clone() });
        }
        let own = (!is_shared(subject)).then(|| serde_json::to_string(subject)).transpose()?;
        let (meter, units) = (meter.to_string(), units.to_string());
        self.insert("journal", (seq, meter, kind.as_str(), units, at, own, session))
    }

    /// Takes out a session's spend on `meter`, which is dated `at`. Every budget is added up afresh.
    pub(crate) fn remove_spend(self, session: i64, meter: Meter, at: Timestamp) -> Result<()> {
        self.flush()?;
        let sql = "DELETE FROM journal
             WHERE meter = ?1 AND kind = 'spend' AND at = ?2 AND session = ?3";
        self.execute(sql, (meter.to_string(), at, session))?;
        self.execute("DELETE FROM cursors", ())?;
        self.execute("DELETE FROM tallies", ())
    }

    /// Visits the entries on `meter` that were appended after `head`, in that order, while `visit`
    /// returns true.
    pub(crate) fn entries_after(
        self,
        meter: Meter,
        head: i64,
        mut visit: impl FnMut(Entry) -> Result<bool>,
    ) -> Result<()> {
        let cached = self.cache().tails.get(&meter).filter(|tail| tail.after <= head).map(|tail| {
            Vec::from_iter(tail.entries.iter().filter(|entry| entry.seq > head).cloned())
        });
        if let Some(entries) = cached {
            let stop = entries.into_iter().map(visit).find(|goes_on| !matches!(goes_on, Ok(true)));
            return stop.transpose().map(drop);
        }
        let (mut after, mut goes_on) = (head, true);
        self.scan(
            &format!("{ENTRIES} AND seq > ?2 ORDER BY seq"),
            (meter.to_string(), head),
            |row| {
                let entry = entry(row)?;
                after = entry.seq;
                goes_on = visit(entry)?;
                Ok(goes_on)
            },
        )?;
        if goes_on {
            self.cache().tails.entry(meter).or_insert(Tail { after, entries: Vec::new() });
        }
        Ok(())
    }

    /// Visits the spend on `meter` dated in `dates`, oldest first, while `visit` returns true.
    pub(crate) fn spend_in(
        self,
        meter: Meter,
        dates: Range<Timestamp>,
        mut visit: impl FnMut(Entry) -> Result<bool>,
    ) -> Result<()> {
        if dates.is_empty() {
            return Ok(());
        }
        self.scan(
            &format!("{ENTRIES} AND kind = 'spend' AND at >= ?2 AND at < ?3 ORDER BY at"),
            (meter.to_string(), dates.start, dates.end),
            |row| visit(entry(row)?),
        )
    }
}

/// The budgets that a hold waits to exceed are all that changes in a session's subject.
fn is_shared(subject: &Subject) -> bool {
    subject.exceeding.is_empty()
}
