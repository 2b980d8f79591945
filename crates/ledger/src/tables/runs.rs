//! The runs of tools with steps, and their entries.

use policy::Timestamp;

use super::Tables;
use crate::error::Result;
use crate::{Agent, IdempotencyKey, StoredRun};

impl Tables<'_> {
    /// Its id, version and record.
    pub(crate) fn run_by_key(
        self,
        agent: &Agent,
        key: &IdempotencyKey,
    ) -> Result<Option<(String, u32, String)>> {
        let sql = "SELECT id, version, record FROM runs WHERE agent = ?1 AND key = ?2";
        self.first(sql, [agent.as_str(), key.as_str()])
    }

    pub(crate) fn run_record(self, id: &str) -> Result<Option<String>> {
        self.first("SELECT record FROM runs WHERE id = ?1", [id])
    }

    pub(crate) fn run_entries(self, id: &str) -> Result<Vec<String>> {
        self.all("SELECT record FROM run_entries WHERE run = ?1 ORDER BY number", [id])
    }

    /// A run stays with the project that began it.
    pub(crate) fn save_run(
        self,
        run: &StoredRun,
        now: Timestamp,
        forget_at: Option<Timestamp>,
    ) -> Result<()> {
        let sql = "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
                   ON CONFLICT (id) DO UPDATE SET version = ?5, saved_at = ?6, has_ended = ?7,
                       wake_at = ?8, waits_for = ?9, forget_at = ?10, record = ?11";
        let StoredRun { id, agent, key, origin, version, has_ended, wake_at, waits_for, record } =
            run;
        let (agent, key) = (agent.as_str(), key.as_str());
        self.execute(
            sql,
            (
                id, agent, key, origin, version, now, has_ended, wake_at, waits_for, forget_at,
                record,
            ),
        )
    }

    pub(crate) fn replace_run_entries(self, id: &str, kept: i64, entries: &[String]) -> Result<()> {
        self.execute("DELETE FROM run_entries WHERE run = ?1 AND number >= ?2", (id, kept))?;
        let insert = |(number, entry)| {
            self.execute("INSERT INTO run_entries VALUES (?1, ?2, ?3)", (id, number, entry))
        };
        (kept..).zip(entries).try_for_each(insert)
    }

    pub(crate) fn forget_run_entries(self, now: Timestamp) -> Result<()> {
        let sql =
            "DELETE FROM run_entries WHERE run IN (SELECT id FROM runs WHERE forget_at <= ?1)";
        self.execute(sql, [now])?;
        self.execute("UPDATE runs SET forget_at = NULL WHERE forget_at <= ?1", [now])
    }

    /// The records of those whose time has come, and whose payment waits for no person or date.
    pub(crate) fn due_runs(self, origin: &str, now: Timestamp, limit: u32) -> Result<Vec<String>> {
        // It is asked every second, and SQLite would plan it anew each time that a limit was bound.
        let sql = format!(
            "SELECT record FROM runs WHERE wake_at <= ?1 AND (origin = ?2 OR ?2 = '')
             AND NOT EXISTS (SELECT 1 FROM sessions WHERE sessions.id = waits_for
                             AND status IN ('pending_approval', 'scheduled'))
             AND NOT EXISTS (SELECT 1 FROM sessions WHERE parent = waits_for
                             AND status = 'pending_approval')
             ORDER BY wake_at LIMIT {limit}"
        );
        self.all(&sql, (now, origin))
    }

    /// The newest first.
    pub(crate) fn run_records(self, have_ended: bool, limit: u32) -> Result<Vec<String>> {
        let sql =
            "SELECT record FROM runs WHERE has_ended = ?1 ORDER BY saved_at DESC, id LIMIT ?2";
        self.all(sql, (have_ended, limit))
    }
}
