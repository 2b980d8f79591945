//! Questions that change no payment.

use policy::{Address, Decision, Policy, Request, Standing, Timestamp};

use crate::error::{Fault, Result};
use crate::tables::Tables;
use crate::{
    Agent, Attempt, AuditHead, AuditLine, AuditRecord, IdempotencyKey, Inspection, Ledger,
    LedgerError, Session, SessionId, Status, TxSignature, audit, inspect,
};

/// Which sessions to list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Filter {
    /// Only those with this status.
    pub status: Option<Status>,
    /// Only those opened with this key.
    pub key: Option<IdempotencyKey>,
    /// Only those opened by a call of this tool.
    pub tool: Option<String>,
    /// Only those to this payee.
    pub payee: Option<Address>,
    /// Only those that have each of this text's first eight words, in their amount, recipient, agent,
    /// reference, host, tool, key or purpose.
    pub search: Option<String>,
    /// Only purchases that were paid and have no good response.
    pub undelivered: bool,
    /// Only those opened at or after this time.
    pub since: Option<Timestamp>,
    /// Only those opened before this time.
    pub until: Option<Timestamp>,
    /// Lists them in the order in which they opened, and not the newest first.
    pub oldest_first: bool,
    /// Only those that come after this one in the list: the last of the page before.
    pub after: Option<SessionId>,
    /// At most so many.
    pub limit: u32,
}

impl Filter {
    /// The newest `limit`.
    pub fn newest(limit: u32) -> Self {
        Self {
            status: None,
            key: None,
            tool: None,
            payee: None,
            search: None,
            undelivered: false,
            since: None,
            until: None,
            oldest_first: false,
            after: None,
            limit,
        }
    }
}

impl Ledger {
    /// The ledger's time, which never runs backwards.
    pub fn now(&self) -> Result<Timestamp, LedgerError> {
        self.read(|tables| self.time(tables))
    }

    /// What the clock that it goes by says. On PostgreSQL that is the database's.
    pub fn clock_time(&self) -> Result<Timestamp, LedgerError> {
        self.read(|tables| self.read_clock(tables))
    }

    /// The session with this id, whichever agent's it is.
    pub fn session(&self, id: &SessionId) -> Result<Option<Session>, LedgerError> {
        self.read_current(|tables| tables.session(id))
    }

    /// The newest session that `agent` opened with `key`.
    pub fn session_by_key(
        &self,
        agent: &Agent,
        key: &IdempotencyKey,
    ) -> Result<Option<Session>, LedgerError> {
        self.read_current(|tables| tables.session_by_key(agent, key))
    }

    /// The session for which this transaction was signed, even if another has replaced it.
    pub fn session_by_signature(&self, tx: &TxSignature) -> Result<Option<Session>, LedgerError> {
        self.read_current(|tables| tables.session_by_signature(tx))
    }

    /// The sessions of `agent`.
    pub fn sessions(&self, agent: &Agent, filter: &Filter) -> Result<Vec<Session>, LedgerError> {
        self.catch_up()?;
        self.browse(|tables| tables.list_sessions(Some(agent), filter))
    }

    /// The sessions of every agent.
    pub fn all_sessions(&self, filter: &Filter) -> Result<Vec<Session>, LedgerError> {
        self.catch_up()?;
        self.browse(|tables| tables.list_sessions(None, filter))
    }

    /// Whether any payment to `payee` has settled.
    pub fn has_paid(&self, payee: Address) -> Result<bool, LedgerError> {
        self.read(|tables| tables.has_paid(payee))
    }

    /// Every transaction that was signed for a session, the first first.
    pub fn signatures(&self, id: &SessionId) -> Result<Vec<TxSignature>, LedgerError> {
        self.read(|tables| tables.signatures(id))
    }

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

    /// The hash that was the head when the log had `records` records.
    pub fn audit_hash(&self, records: i64) -> Result<Option<String>, LedgerError> {
        self.read(|tables| tables.audit_hash(records))
    }

    /// Appends a record of something that the ledger does not do itself.
    pub fn audit(&self, event: &str, facts: serde_json::Value) -> Result<(), LedgerError> {
        self.write(|books| books.audit(event, serde_json::json!({"noted": facts})))
    }

    /// Every session that can move on with nobody's help: signed, authorized and ready, or due.
    pub fn under_way(&self) -> Result<Vec<Session>, LedgerError> {
        self.read_current(|tables| tables.sessions_under_way(self.time(tables)?))
    }

    /// A stored attempt's transaction. Send only bytes that came from here: they are on disk.
    pub fn signed_bytes(&self, tx: &TxSignature) -> Result<Vec<u8>, LedgerError> {
        let missing = || Fault::Inconsistent(format!("the bytes of {tx} are missing"));
        self.read(|tables| tables.signed_bytes(tx)?.ok_or_else(missing))
    }

    /// What `policy` would say to `request` now. Nothing is held.
    pub fn assess(&self, request: &Request, policy: &Policy) -> Result<Decision, LedgerError> {
        self.write(|books| policy.evaluate(request, &mut books.past(None), books.now))
    }

    /// What is left of each of the limits of `policy`, for one agent or for all.
    pub fn standings(
        &self,
        policy: &Policy,
        agent: Option<&Agent>,
    ) -> Result<Vec<Standing>, LedgerError> {
        self.write(|books| {
            policy.standings(agent.map(Agent::as_str), &mut books.past(None), books.now)
        })
    }

    /// Makes a write that changes no payment, to show that it can.
    pub fn check_writable(&self) -> Result<(), LedgerError> {
        self.write(|books| books.audit("checked", serde_json::Value::Null))
    }

    /// Ends the sessions that were not signed in time. It writes only if there are some.
    fn expire_idle(&self) -> Result<(), LedgerError> {
        let due = self.read(|tables| tables.due_sessions(self.time(tables)?))?;
        if due.is_empty() { Ok(()) } else { self.write(|_| Ok(())) }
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

    pub(super) fn read_current<T>(
        &self,
        work: impl FnOnce(Tables) -> Result<T>,
    ) -> Result<T, LedgerError> {
        self.catch_up()?;
        self.read(work)
    }

    fn catch_up(&self) -> Result<(), LedgerError> {
        // A ledger that cannot be written must still say what was paid. A session that it then
        // shows as ready, though its time is up, cannot be signed either.
        match self.expire_idle() {
            // Asking again would double the wait for a database that hangs.
            Err(error) if error.0.is_unreachable() => Err(error),
            _ => Ok(()),
        }
    }
}
