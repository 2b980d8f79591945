//! All the SQL. Each module reads and writes one table, and decides nothing.

mod attempts;
mod audit;
mod journal;
mod sessions;

use policy::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, Row};

pub(crate) use journal::{Entry, Kind, Running};

use crate::error::Result;

/// The tables, inside a transaction.
#[derive(Clone, Copy)]
pub(crate) struct Tables<'a>(pub(crate) &'a Connection);

impl Tables<'_> {
    /// `now`, unless an earlier write has used a later time.
    pub(crate) fn time(self, now: Timestamp) -> Result<Timestamp> {
        let latest = self.first("SELECT clock FROM ledger", [], |row| row.get(0))?;
        Ok(latest.map_or(now, |latest| now.max(Timestamp::from_millis(latest))))
    }

    pub(crate) fn set_time(self, now: Timestamp) -> Result<()> {
        self.execute("UPDATE ledger SET clock = ?1", [now.millis()])
    }

    fn execute(self, sql: &str, params: impl Params) -> Result<()> {
        self.0.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    fn first<T>(
        self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.0.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    /// Streams rows to `visit` for as long as it returns true.
    fn scan(
        self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row) -> Result<bool>,
    ) -> Result<()> {
        let mut statement = self.0.prepare_cached(sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()?
            && visit(row)?
        {}
        Ok(())
    }
}
