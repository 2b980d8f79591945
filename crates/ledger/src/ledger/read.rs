//! Questions that change no payment.

use policy::{Decision, Policy, Request, Standing, Timestamp};

use crate::error::{Fault, Result};
use crate::tables::Tables;
use crate::{
    Agent, IdempotencyKey, Ledger, LedgerError, Session, SessionId, Status, TxSignature, books,
};

/// Which of an agent's sessions to list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Filter {
    /// Only those with this status.
    pub status: Option<Status>,
    /// Only those opened with this key.
    pub key: Option<IdempotencyKey>,
    /// Only those opened before this one.
    pub before: Option<SessionId>,
    /// At most so many.
    pub limit: u32,
}

impl Filter {
    /// The newest `limit`.
    pub fn newest(limit: u32) -> Self {
        Self { status: None, key: None, before: None, limit }
    }
}

impl Ledger {
    /// The ledger's time, which never runs backwards.
    pub fn now(&self) -> Result<Timestamp, LedgerError> {
        self.read(|tables| tables.time(self.clock.now()))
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

    /// The sessions of `agent`, newest first.
    pub fn sessions(&self, agent: &Agent, filter: &Filter) -> Result<Vec<Session>, LedgerError> {
        self.read_current(|tables| tables.list_sessions(agent, filter))
    }

    /// Every session that is signed or authorized and has not ended, oldest first.
    pub fn under_way(&self) -> Result<Vec<Session>, LedgerError> {
        self.read_current(|tables| tables.sessions_under_way())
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

    /// What is left of each of the limits of `policy`.
    pub fn standings(&self, policy: &Policy) -> Result<Vec<Standing>, LedgerError> {
        self.write(|books| policy.standings(&mut books.past(None), books.now))
    }

    /// Makes a write that changes no payment, to show that it can.
    pub fn check_writable(&self) -> Result<(), LedgerError> {
        self.write(|books| books.audit("checked", serde_json::Value::Null))
    }

    /// Ends the sessions that were not signed in time. It writes only if there are some.
    fn expire_idle(&self) -> Result<(), LedgerError> {
        let due = self.read(|tables| tables.due_sessions(tables.time(self.clock.now())?))?;
        if due.is_empty() { Ok(()) } else { self.write(|_| Ok(())) }
    }

    /// Reads the whole ledger, and fails if the audit log was altered or the books do not add up.
    pub fn verify(&self) -> Result<(), LedgerError> {
        self.read(books::verify)
    }

    fn read_current<T>(&self, work: impl FnOnce(Tables) -> Result<T>) -> Result<T, LedgerError> {
        // A ledger that cannot be written must still say what was paid. A session that it then
        // shows as ready, though its time is up, cannot be signed either.
        self.expire_idle().ok();
        self.read(work)
    }
}
