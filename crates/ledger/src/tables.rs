//! All the SQL. Each module reads and writes one table, and decides nothing.
//!
//! Each statement runs as it stands on SQLite and on PostgreSQL.

mod attempts;
mod audit;
mod cache;
mod cached_responses;
mod contents;
mod controls;
mod copying;
mod counts;
mod head;
mod identity;
mod journal;
mod listing;
mod outbox;
mod parents;
mod recovered;
mod redating;
mod runs;
mod sequence_accounts;
mod sessions;
mod sign_ins;
mod spend;
mod task_budgets;
mod tokens;
mod totals;
mod unfinalized;
mod wallet_state;
mod words;

use std::cell::RefMut;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::cache::Cache;
pub(crate) use self::cache::CachedTransaction;
pub(crate) use self::identity::Identity;
pub(crate) use self::sessions::Repeats;
use crate::database::{FromRow, Params};
use crate::error::Result;

/// The tables, inside a transaction.
#[derive(Clone, Copy)]
pub(crate) struct Tables<'a>(pub(crate) &'a CachedTransaction);

impl<'a> Tables<'a> {
    /// Writes out the rows that have changed in the cache, and forgets all that it has read.
    pub(crate) fn flush(self) -> Result<()> {
        self.flush_totals()?;
        self.flush_status_counts()?;
        self.flush_head()?;
        self.0.cache.take();
        self.0.database.wait()
    }

    fn cache(self) -> RefMut<'a, Cache> {
        self.0.cache.borrow_mut()
    }

    fn execute(self, sql: &str, params: impl Params) -> Result<()> {
        self.0.has_written.set(true);
        self.0.database.execute(sql, &params.values())
    }

    fn insert(self, table: &'static str, row: impl Params) -> Result<()> {
        self.0.has_written.set(true);
        self.0.database.insert(table, &row.values())
    }

    /// How many rows the statement changed.
    fn changes(self, sql: &str, params: impl Params) -> Result<u64> {
        self.0.has_written.set(true);
        Ok(self.all::<i64>(&format!("{sql} RETURNING 1"), params)?.len() as u64)
    }

    /// JSON can be written more deeply nested than it can be read, and one record that cannot be
    /// read would stop the whole ledger.
    fn readable(record: &impl Serialize) -> Result<String> {
        let text = serde_json::to_string(record)?;
        // With fewer brackets than the reader's limit on depth, there is no need to try.
        if text.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count() >= 127 {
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
        self.0.database.query(sql, &params.values())?.into_iter().map(T::from_row).collect()
    }

    /// Streams rows to `visit` for as long as it returns true.
    fn scan<T: FromRow>(
        self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(T) -> Result<bool>,
    ) -> Result<()> {
        self.0.database.scan(sql, &params.values(), &mut |row| visit(T::from_row(row)?))
    }

    fn exists(self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(!self.0.database.query(sql, &params.values())?.is_empty())
    }
}
