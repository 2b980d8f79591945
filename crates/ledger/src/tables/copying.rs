//! Copying every table into another database.

use super::Tables;
use crate::error::Result;

/// All but `ledger`, each after those that it refers to.
const TABLES: [&str; 19] = [
    "sessions",
    "attempts",
    "contents",
    "chunks",
    "subjects",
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

impl Tables<'_> {
    /// `postgres` must have no rows but the one in `ledger`.
    pub(crate) fn copy_to(self, postgres: Tables) -> Result<()> {
        self.flush()?;
        postgres.flush()?;
        for table in TABLES {
            // Using a ledger without changing it can fill its caches.
            postgres.execute(&format!("DELETE FROM {table}"), ())?;
            let mut copy = |row| postgres.insert(table, row).map(|()| true);
            self.0.database.scan(&format!("SELECT * FROM {table}"), &[], &mut copy)?;
        }
        let sql = "SELECT clock, audit_seq, audit_hash FROM ledger";
        let state = self.0.database.query(sql, &[])?.concat();
        postgres.execute("UPDATE ledger SET clock = ?1, audit_seq = ?2, audit_hash = ?3", state)?;
        // The planner would otherwise take the new tables for empty.
        postgres.execute(&format!("ANALYZE {}", TABLES.join(", ")), ())
    }
}
