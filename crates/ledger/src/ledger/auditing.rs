//! Reading the audit log, adding to it, and checking the books against it.

use policy::Policy;

use crate::{
    Attempt, AuditHead, AuditLine, AuditRecord, Inspection, Ledger, LedgerError, SessionId, audit,
    inspect,
};

impl Ledger {
    /// The audit records about one session, in order.
    pub fn timeline(&self, id: &SessionId) -> Result<Vec<AuditRecord>, LedgerError> {
        self.read_current(|tables| tables.timeline(id))
    }

    /// Up to `limit` audit records that follow number `after`, in order.
    pub fn audit_records(&self, after: i64, limit: u32) -> Result<Vec<AuditRecord>, LedgerError> {
        self.read(|tables| tables.audit_records(after, limit))
    }

    /// The same records as they are stored, each with its hash.
    pub fn audit_lines(&self, after: i64, limit: u32) -> Result<Vec<AuditLine>, LedgerError> {
        self.read(|tables| tables.audit_lines(after, limit))
    }

    /// Every attempt of a session as it was when it was signed, the first first.
    pub fn attempts(&self, id: &SessionId) -> Result<Vec<Attempt>, LedgerError> {
        self.read(|tables| audit::attempts_in(&tables.timeline(id)?))
    }

    /// Appends a record of something that the ledger does not do itself.
    pub fn audit(&self, event: &str, facts: serde_json::Value) -> Result<(), LedgerError> {
        self.write(|tx| tx.audit(event, serde_json::json!({"noted": facts})))
    }

    /// Makes a write that changes no payment, to show that it can.
    pub fn check_writable(&self) -> Result<(), LedgerError> {
        self.write(|tx| tx.audit("checked", serde_json::Value::Null))
    }

    /// Reads the whole ledger, and fails if the audit log was altered or the books do not add up.
    pub fn verify(&self) -> Result<AuditHead, LedgerError> {
        Ok(self.inspect(None, None)?.sound_head()?)
    }

    /// As [`Self::verify`], with what is wrong as its answer. `kept` is the hash of an earlier
    /// head, which must still be in the chain. With `policy`, the running totals that its limits
    /// are judged by are checked too.
    pub fn inspect(
        &self,
        kept: Option<&str>,
        policy: Option<&Policy>,
    ) -> Result<Inspection, LedgerError> {
        self.read(|tables| inspect::inspect(tables, kept, policy))
    }
}
