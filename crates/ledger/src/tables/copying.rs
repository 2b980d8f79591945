//! Copying every table into another database.

use super::Tables;
use crate::error::Result;

/// All but `ledger`, each after those that it refers to.
const TABLES: [&str; 28] = [
    "task_budgets",
    "runs",
    "run_entries",
    "batches",
    "sessions",
    "attempts",
    "contents",
    "chunks",
    "cached_chunks",
    "subjects",
    "journal",
    "cursors",
    "tallies",
    "freezes",
    "policies",
    "tokens",
    "sign_ins",
    "words",
    "spend",
    "status_counts",
    "error_counts",
    "receivers",
    "deliveries",
    "sequence_accounts",
    "unfinalized",
    "recovered",
    "wallet_state",
    "audit",
];

impl Tables<'_> {
    /// `target` must have no rows but the one in `ledger`.
    pub(crate) fn copy_to(self, target: Tables) -> Result<()> {
        self.flush()?;
        target.flush()?;
        for table in TABLES {
            // Using a ledger without changing it can fill its caches.
            target.execute(&format!("DELETE FROM {table}"), ())?;
            let mut copy = |row| target.insert(table, row).map(|()| true);
            self.0.database.scan(&format!("SELECT * FROM {table}"), &[], &mut copy)?;
        }
        let sql = "SELECT clock, audit_seq, audit_hash FROM ledger";
        let state = self.0.database.query(sql, &[])?.concat();
        target.execute("UPDATE ledger SET clock = ?1, audit_seq = ?2, audit_hash = ?3", state)
    }

    /// For PostgreSQL, whose planner would otherwise take tables that were just filled for empty.
    pub(crate) fn analyze(self) -> Result<()> {
        self.execute(&format!("ANALYZE {}", TABLES.join(", ")), ())
    }
}
