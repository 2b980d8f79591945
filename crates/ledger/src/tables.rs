//! All the SQL. Each module reads and writes one table, and decides nothing.

mod attempts;
mod audit;
mod contents;
mod controls;
mod journal;
mod sessions;

use policy::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use journal::{Cursor, Entry, Kind};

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
        self.changes(sql, params).map(drop)
    }

    /// Whether the statement changed any row.
    fn changes(self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.0.prepare_cached(sql)?.execute(params)? > 0)
    }

    /// JSON can be written more deeply nested than it can be read, and one record that cannot be
    /// read would stop the whole ledger.
    fn readable(record: &impl Serialize) -> Result<String> {
        let text = serde_json::to_string(record)?;
        // With fewer brackets than the reader's limit on depth, there is no need to try.
        if text.bytes().filter(|byte| b"[{".contains(byte)).count() >= 127 {
            serde_json::from_str::<serde_json::Value>(&text)?;
        }
        Ok(text)
    }

    /// The JSON in the first column of each row.
    fn records<T: DeserializeOwned>(self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        let mut records = Vec::new();
        self.scan(sql, params, |row| {
            records.push(serde_json::from_str(&row.get::<_, String>(0)?)?);
            Ok(true)
        })?;
        Ok(records)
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
