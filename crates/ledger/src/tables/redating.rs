//! The dates that lie in the future, in every table that something is decided by.

use policy::Timestamp;

use super::Tables;
use crate::SessionId;
use crate::error::Result;

impl Tables<'_> {
    /// Every session that may have a date after `now`. One that has ended left a journal entry.
    pub(crate) fn sessions_dated_after(self, now: Timestamp) -> Result<Vec<SessionId>> {
        let sql = "SELECT id FROM sessions WHERE created_at > ?1 OR alike_until > ?1
                   UNION SELECT id FROM journal JOIN sessions ON sessions.seq = session
                   WHERE at > ?1 ORDER BY 1";
        Ok(self.all::<String>(sql, [now])?.into_iter().map(SessionId::new).collect())
    }

    /// Dates at `now` what is dated later, apart from the sessions' records and the audit log.
    pub(crate) fn redate(self, now: Timestamp) -> Result<()> {
        self.flush()?;
        for (table, column) in [
            ("ledger", "clock"),
            ("sessions", "created_at"),
            ("sessions", "failed_at"),
            ("journal", "at"),
            ("contents", "stored_at"),
            ("deliveries", "at"),
            ("deliveries", "due_at"),
            ("deliveries", "failing_since"),
        ] {
            self.execute(&format!("UPDATE {table} SET {column} = ?1 WHERE {column} > ?1"), [now])?;
        }
        for mut receiver in self.receivers()? {
            receiver.free_at = receiver.free_at.min(now);
            receiver.named_at = receiver.named_at.min(now);
            self.save_receiver(&receiver)?;
        }
        self.redate_spend(now)?;
        self.execute("DELETE FROM error_counts WHERE hour > ?1", [now])?;
        // A sign-in would last until the future, and the totals' windows start there.
        ["sign_ins", "cursors", "tallies"]
            .iter()
            .try_for_each(|table| self.execute(&format!("DELETE FROM {table}"), ()))
    }
}
