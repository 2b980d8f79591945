//! All the SQL. Each module reads and writes one table, and decides nothing.
//!
//! Each statement runs as it stands on SQLite and on PostgreSQL.

mod attempts;
mod audit;
mod contents;
mod controls;
mod copying;
mod counts;
mod daily_spend;
mod journal;
mod listing;
mod outbox;
mod redating;
mod sessions;
mod sign_ins;
mod tokens;

use policy::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use journal::{Cursor, Entry, Kind};

use crate::database::{FromRow, Params, Transaction};
use crate::error::Result;

/// The tables, inside a transaction.
#[derive(Clone, Copy)]
pub(crate) struct Tables<'a>(pub(crate) &'a dyn Transaction);

impl Tables<'_> {
    /// The latest time that any write has used.
    pub(crate) fn latest_time(self) -> Result<Timestamp> {
        Ok(self.first("SELECT clock FROM ledger", ())?.unwrap_or(Timestamp::from_millis(0)))
    }

    pub(crate) fn set_time(self, now: Timestamp) -> Result<()> {
        self.execute("UPDATE ledger SET clock = ?1", [now])
    }

    fn execute(self, sql: &str, params: impl Params) -> Result<()> {
        self.changes(sql, params).map(drop)
    }

    /// Whether the statement changed any row.
    fn changes(self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.0.execute(sql, &params.values())? > 0)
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
        let texts: Vec<String> = self.all(sql, params)?;
        texts.iter().map(|text| Ok(serde_json::from_str(text)?)).collect()
    }

    /// For a question that has at most one row.
    fn first<T: FromRow>(self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.all(sql, params)?.pop())
    }

    fn all<T: FromRow>(self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.0.query(sql, &params.values())?.into_iter().map(T::from_row).collect()
    }

    /// Streams rows to `visit` for as long as it returns true.
    fn scan<T: FromRow>(
        self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(T) -> Result<bool>,
    ) -> Result<()> {
        self.0.scan(sql, &params.values(), &mut |row| visit(T::from_row(row)?))
    }

    fn exists(self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(!self.0.query(sql, &params.values())?.is_empty())
    }
}
