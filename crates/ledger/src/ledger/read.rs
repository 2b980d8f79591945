//! Questions about sessions and limits, which change no payment.

use policy::{Address, Decision, Policy, Request, Standing, Timestamp};

use crate::error::{Result, StoreError};
use crate::tables::Tables;
use crate::usage::LedgerUsage;
use crate::{Agent, Filter, IdempotencyKey, Ledger, LedgerError, Session, SessionId, TxSignature};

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

    /// Every session that can move on with nobody's help: signed, authorized and ready, or due.
    pub fn under_way(&self) -> Result<Vec<Session>, LedgerError> {
        self.read_current(|tables| tables.sessions_under_way(self.time(tables)?))
    }

    /// A stored attempt's transaction. Send only bytes that came from here: they are on disk.
    pub fn signed_bytes(&self, tx: &TxSignature) -> Result<Vec<u8>, LedgerError> {
        let missing = || StoreError::Inconsistent(format!("the bytes of {tx} are missing"));
        self.read(|tables| tables.signed_bytes(tx)?.ok_or_else(missing))
    }

    /// What `policy` would say to `request` now. Nothing is held.
    pub fn assess(&self, request: &Request, policy: &Policy) -> Result<Decision, LedgerError> {
        self.with_usage(policy, |usage, window_end| policy.evaluate(request, usage, window_end))
    }

    /// What is left of each of the limits of `policy`, for one agent or for all.
    pub fn standings(
        &self,
        policy: &Policy,
        agent: Option<&Agent>,
    ) -> Result<Vec<Standing>, LedgerError> {
        self.with_usage(policy, |usage, window_end| {
            policy.standings(agent.map(Agent::as_str), usage, window_end)
        })
    }

    /// It only reads, unless a budget's totals are so far behind that the sum is worth storing.
    fn with_usage<T>(
        &self,
        policy: &Policy,
        work: impl FnOnce(&mut LedgerUsage, Timestamp) -> Result<T>,
    ) -> Result<T, LedgerError> {
        if self.is_far_behind(policy)? {
            self.standings_at_leisure(policy)?;
        }
        self.read_current(|tables| {
            let (_, window_end) = self.times(tables)?;
            work(&mut LedgerUsage::read_only(tables), window_end)
        })
    }

    /// Ends the sessions that were not signed in time. It writes only if there are some.
    fn expire_idle(&self) -> Result<(), LedgerError> {
        let due = self.read(|tables| tables.due_sessions(self.time(tables)?))?;
        // A queue of writes ends them soon enough, and no read waits in it.
        if due.is_empty() || self.lanes.has_queued_writes() {
            Ok(())
        } else {
            self.write(|_| Ok(()))
        }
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
