//! Copying every table into another database, and marking the ledger that was left.

use super::Tables;
use crate::database::{FORMAT, Row, Value};
use crate::error::{Result, StoreError};

/// All but `ledger`, each after those that it refers to.
const TABLES: [&str; 18] = [
    "sessions",
    "attempts",
    "contents",
    "chunks",
    "journal",
    "cursors",
    "tallies",
    "freezes",
    "policies",
    "tokens",
    "sign_ins",
    "words",
    "daily_spend",
    "status_counts",
    "error_counts",
    "receivers",
    "deliveries",
    "audit",
];
/// Those whose `seq` the database counts.
const NUMBERED: [&str; 2] = ["sessions", "journal"];
const BATCH_ROWS: usize = 64;

impl Tables<'_> {
    /// Fails if a later release has migrated the ledger since this process opened it.
    pub(crate) fn moved_to(self) -> Result<Option<String>> {
        match self.0.format_and_move()? {
            (found, _) if found > FORMAT => Err(StoreError::TooNew { found, known: FORMAT }),
            (_, moved_to) => Ok(moved_to),
        }
    }

    pub(crate) fn retire(self, moved_to: &str) -> Result<()> {
        self.execute("UPDATE ledger SET moved_to = ?1", [moved_to])
    }

    /// `postgres` must have no rows but the one in `ledger`.
    pub(crate) fn copy_to(self, postgres: Tables) -> Result<()> {
        for table in TABLES {
            // Using a ledger without changing it can fill its caches.
            postgres.execute(&format!("DELETE FROM {table}"), ())?;
            let mut batch = Vec::new();
            self.0.scan(&format!("SELECT * FROM {table}"), &[], &mut |row| {
                batch.push(row);
                if batch.len() == BATCH_ROWS {
                    postgres.insert_rows(table, std::mem::take(&mut batch))?;
                }
                Ok(true)
            })?;
            postgres.insert_rows(table, batch)?;
        }
        for table in NUMBERED {
            let counter = format!("pg_get_serial_sequence('{table}', 'seq')");
            postgres.execute(&format!("SELECT setval({counter}, max(seq)) FROM {table}"), ())?;
        }
        let state = self.0.query("SELECT clock, audit_seq, audit_hash FROM ledger", &[])?.concat();
        postgres.execute("UPDATE ledger SET clock = ?1, audit_seq = ?2, audit_hash = ?3", state)?;
        // The planner would otherwise take the new tables for empty.
        postgres.execute(&format!("ANALYZE {}", TABLES.join(", ")), ())
    }

    fn insert_rows(self, table: &str, rows: Vec<Row>) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let mut numbers = 1..;
        let mut places = |row: &Row| {
            let places = numbers.by_ref().take(row.len()).map(|number| format!("?{number}"));
            format!("({})", Vec::from_iter(places).join(", "))
        };
        let places = Vec::from_iter(rows.iter().map(&mut places)).join(", ");
        let values: Vec<Value> = rows.into_iter().flatten().collect();
        self.0.execute(&format!("INSERT INTO {table} VALUES {places}"), &values).map(drop)
    }
}
