//! The hash-chained audit log.

use super::Tables;
use crate::audit::link;
use crate::database::Value;
use crate::error::{Result, StoreError};
use crate::{AuditHead, AuditLine, AuditRecord, SessionId};
use policy::Timestamp;

impl Tables<'_> {
    pub(crate) fn append_audit(
        self,
        at: Timestamp,
        event: &str,
        facts: serde_json::Value,
    ) -> Result<()> {
        let last = self.audit_head()?;
        let record = AuditRecord { seq: last.records + 1, at, event: event.to_owned(), facts };
        let text = Self::readable(&record)?;
        let hash = link(&last.hash, &text);
        let row = (record.seq, record.session(), Value::Record(text.into()), &hash);
        self.insert("audit", row)?;
        let audit = AuditHead { records: record.seq, hash };
        self.head(|head| (head.audit, head.is_changed) = (audit, true))
    }

    pub(crate) fn audit_records(self, after: i64, limit: u32) -> Result<Vec<AuditRecord>> {
        self.records(
            "SELECT record FROM audit WHERE seq > ?1 ORDER BY seq LIMIT ?2",
            (after, limit),
        )
    }

    pub(crate) fn audit_lines(self, after: i64, limit: u32) -> Result<Vec<AuditLine>> {
        let sql = "SELECT seq, hash, record FROM audit WHERE seq > ?1 ORDER BY seq LIMIT ?2";
        let rows = self.all(sql, (after, limit))?.into_iter();
        Ok(rows.map(|(seq, hash, record)| AuditLine { seq, hash, record }).collect())
    }

    /// Visits the id of each session that the log has and the table of sessions lacks.
    pub(crate) fn each_unlisted_session(self, mut visit: impl FnMut(String)) -> Result<()> {
        let sql = "SELECT DISTINCT session_id FROM audit
             WHERE session_id IS NOT NULL
               AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = session_id)";
        self.scan(sql, (), |id| {
            visit(id);
            Ok(true)
        })
    }

    pub(crate) fn audit_hash(self, seq: i64) -> Result<Option<String>> {
        self.first("SELECT hash FROM audit WHERE seq = ?1", [seq])
    }

    pub(crate) fn timeline(self, id: &SessionId) -> Result<Vec<AuditRecord>> {
        self.records("SELECT record FROM audit WHERE session_id = ?1 ORDER BY seq", [id.as_str()])
    }

    /// Follows the chain, showing `visit` each record and its hash, and fails where it breaks.
    pub(crate) fn follow_audit(
        self,
        mut visit: impl FnMut(&AuditRecord, &str),
    ) -> Result<AuditHead> {
        let broken = |problem| Err(StoreError::Inconsistent(problem));
        let mut head = AuditHead { records: 0, hash: String::new() };
        self.scan("SELECT seq, session_id, record, hash FROM audit ORDER BY seq", (), |row| {
            let (seq, session, text, hash): (i64, Option<String>, String, String) = row;
            head = AuditHead { records: head.records + 1, hash: link(&head.hash, &text) };
            match serde_json::from_str::<AuditRecord>(&text) {
                _ if seq != head.records => {
                    broken(format!("audit record {} is missing", head.records))
                }
                Ok(record) if record.seq != seq => {
                    broken(format!("audit record {} was moved to place {seq}", record.seq))
                }
                Ok(record) if hash == head.hash && record.session() == session.as_deref() => {
                    visit(&record, &hash);
                    Ok(true)
                }
                _ => broken(format!("audit record {seq} was edited")),
            }
        })?;
        let (found, noted) = (head.records, self.audit_head()?);
        let problem = match noted.records {
            _ if noted == head => return Ok(head),
            last if last > found => format!("the audit log was cut after record {found} of {last}"),
            last if last < found => format!("audit records were added after the last, {last}"),
            last => format!("the audit log was rewritten at or before record {last}"),
        };
        Err(StoreError::Inconsistent(problem))
    }
}
