//! Questions about sessions and limits, which change no payment.

use policy::{Address, Decision, Policy, Request, Standing, Timestamp};

use crate::database::Access;
use crate::error::{Result, StoreError};
use crate::tables::Tables;
use crate::tx_batch::TxBatch;
use crate::usage::LedgerUsage;
use crate::{Agent, Filter, IdempotencyKey, Ledger, LedgerError, Session, SessionId, TxSignature};

impl Ledger {
    /// The ledger's time, which never runs backwards.
    pub fn now(&self) -> Result<Timestamp, LedgerError> {
        self.view(Access::Read, TxBatch::now)
    }

    /// What the clock that it goes by says. On PostgreSQL that is the database's.
    pub fn clock_time(&self) -> Result<Timestamp, LedgerError> {
        self.view(Access::Read, |view| Ok(view.clock()))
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
        self.view_current(Access::Browse, |view| view.tables().list_sessions(Some(agent), filter))
    }

    /// The sessions of every agent.
    pub fn all_sessions(&self, filter: &Filter) -> Result<Vec<Session>, LedgerError> {
        self.view_current(Access::Browse, |view| view.tables().list_sessions(None, filter))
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
        self.view_current(Access::Read, |view| view.tables().sessions_under_way(view.now()?))
    }

    /// A stored attempt's transaction. Send only bytes that came from here: they are on disk.
    pub fn signed_bytes(&self, tx: &TxSignature) -> Result<Vec<u8>, LedgerError> {
        let missing = || StoreError::Inconsistent(format!("the bytes of {tx} are missing"));
        self.read(|tables| tables.signed_bytes(tx)?.ok_or_else(missing))
    }

    /// What `policy` would say to `request` now. Nothing is held.
    pub fn assess(&self, request: &Request, policy: &Policy) -> Result<Decision, LedgerError> {
        self.with_usage(|usage, window_end| policy.evaluate(request, usage, window_end))
    }

    /// What is left of each of the limits of `policy`, for one agent or for all.
    pub fn standings(
        &self,
        policy: &Policy,
        agent: Option<&Agent>,
    ) -> Result<Vec<Standing>, LedgerError> {
        self.with_usage(|usage, window_end| {
            policy.standings(agent.map(Agent::as_str), usage, window_end)
        })
    }

    /// Whether a budget of `policy` has so much to add up that a payment should not be the one to
    /// do it. [`Self::standings`] then does.
    pub fn is_far_behind(&self, policy: &Policy) -> Result<bool, LedgerError> {
        self.view(Access::Read, |view| {
            let (usage, mut budgets) =
                (LedgerUsage::new(view.tables()), policy.budgets(view.window_end()?));
            match budgets.try_for_each(|(_, budget)| usage.catch_up(&budget)) {
                Err(StoreError::Behind) => Ok(true),
                caught_up => caught_up.map(|()| false),
            }
        })
    }

    /// It only reads, unless a budget's totals are so far behind that the sum is worth storing.
    fn with_usage<T>(
        &self,
        work: impl Fn(&mut LedgerUsage, Timestamp) -> Result<T>,
    ) -> Result<T, LedgerError> {
        let read = |view: &TxBatch| work(&mut LedgerUsage::new(view.tables()), view.window_end()?);
        match self.view_current(Access::Read, read) {
            Err(LedgerError(StoreError::Behind)) => {
                self.write_judging(|tx| work(&mut LedgerUsage::new(tx.tables), tx.window_end))
            }
            done => done,
        }
    }

    pub(super) fn read_current<T>(
        &self,
        work: impl Fn(Tables) -> Result<T>,
    ) -> Result<T, LedgerError> {
        self.view_current(Access::Read, |view| work(view.tables()))
    }

    /// First ends the sessions that were not signed in time, if there are any.
    pub(super) fn view_current<T>(
        &self,
        access: Access,
        work: impl Fn(&TxBatch) -> Result<T>,
    ) -> Result<T, LedgerError> {
        let answer =
            self.view(access, |view| match view.tables().has_due_sessions(view.now()?)? {
                true => Ok(None),
                false => work(view).map(Some),
            })?;
        if let Some(answer) = answer {
            return Ok(answer);
        }
        if self.only_reads && self.batch.is_some() {
            return Err(StoreError::NeedsThread.into());
        }
        // No read waits for a writer, which ends them anyway. And a ledger that cannot be written
        // must still say what was paid: a session that it shows as ready cannot be signed either.
        let expired = self.begin(Access::WriteIfFree).and_then(|mut batch| {
            batch.write(None, |_| Ok(()))?;
            self.commit(batch)
        });
        match expired {
            // Asking again would double the wait for a database that hangs.
            Err(fault) if fault.is_unreachable() => Err(fault.into()),
            _ => self.view(access, work),
        }
    }
}
