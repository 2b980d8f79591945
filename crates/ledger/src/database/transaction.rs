//! The traits that each database implements.

use policy::Timestamp;

use super::value::{Row, Value};
use crate::error::Result;
use crate::{Clock, SystemClock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// To one consistent view.
    Read,
    /// As `Read`, for what may be slow: one at a time, and apart from all other access.
    Browse,
    /// Alone among all processes.
    Write,
    /// As `Write`, but it fails at once if it would have to wait.
    WriteIfFree,
}

pub(crate) trait Database: Send + Sync {
    fn begin(&self, access: Access) -> Result<Box<dyn Transaction>>;

    /// As [`Access::Read`], if that takes no waiting, for a lock or for a network.
    fn read_at_once(&self) -> Option<Box<dyn Transaction>> {
        None
    }

    fn is_in_memory(&self) -> bool {
        false
    }
}

/// It is rolled back if it is dropped. Parameters are written `?1`, `?2` and so on.
pub(crate) trait Transaction: Send {
    /// It may return before the statement has run. A later call then reports its failure.
    fn execute(&self, sql: &str, params: &[Value]) -> Result<()>;

    /// Adds a row that has all of the table's columns. It may be sent later, along with others.
    fn insert(&self, table: &'static str, row: &[Value]) -> Result<()> {
        self.execute(&insertion(table, row.len(), 1), row)
    }

    /// Waits for the statements that have yet to run.
    fn wait(&self) -> Result<()> {
        Ok(())
    }

    /// Streams rows to `visit` for as long as it returns true. `visit` may ask other things.
    fn scan(
        &self,
        sql: &str,
        params: &[Value],
        visit: &mut dyn FnMut(Row) -> Result<bool>,
    ) -> Result<()>;

    /// Every row, for a question that has few.
    fn query(&self, sql: &str, params: &[Value]) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.scan(sql, params, &mut |row| {
            rows.push(row);
            Ok(true)
        })?;
        Ok(rows)
    }

    /// The ledger's format, and where it was moved if it was. Every transaction asks this.
    fn format_and_move(&self) -> Result<(u32, Option<String>)>;

    /// The time on the machine that keeps the data.
    fn now(&self) -> Result<Timestamp> {
        Ok(SystemClock.now())
    }

    /// What was written is on disk when this returns.
    fn commit(self: Box<Self>) -> Result<()>;
}

/// The statement that adds `rows` rows.
pub(super) fn insertion(table: &str, columns: usize, rows: usize) -> String {
    let row = |first: usize| Vec::from_iter((first..first + columns).map(|at| format!("?{at}")));
    let rows = (0..rows).map(|number| format!("({})", row(number * columns + 1).join(", ")));
    // A word that is in the search index already must never stop a payment.
    let conflict = if table == "words" { " ON CONFLICT DO NOTHING" } else { "" };
    format!("INSERT INTO {table} VALUES {}{conflict}", Vec::from_iter(rows).join(", "))
}
