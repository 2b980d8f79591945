//! Single questions about the ledger. Where there is none yet, each has the answer of an empty one.

use errors_core::Result;
use ledger::{
    Agent, Backlog, Filter, Freeze, Lane, Ledger, LedgerError, Session, SessionId, Subscription,
};
use policy::{Address, Timestamp};

use super::Operator;

impl Operator {
    /// The session with this id, whichever agent's it is.
    pub async fn find(&self, id: SessionId) -> Result<Option<Session>> {
        self.ask(Lane::Read, move |ledger| ledger.session(&id)).await
    }

    /// The sessions of every agent that pass `filter`.
    pub async fn sessions(&self, filter: Filter) -> Result<Vec<Session>> {
        self.ask(Lane::Browse, move |ledger| ledger.all_sessions(&filter)).await
    }

    /// Whether any payment to `payee` has settled.
    pub async fn has_paid(&self, payee: Address) -> Result<bool> {
        self.ask(Lane::Read, move |ledger| ledger.has_paid(payee)).await
    }

    /// The freeze that stops `agent`, if one does.
    pub async fn freeze_on(&self, agent: Agent) -> Result<Option<Freeze>> {
        self.ask(Lane::Read, move |ledger| ledger.freeze_on(&agent)).await
    }

    /// What the clock that the ledger goes by says. On PostgreSQL that is the database's.
    pub async fn clock_time(&self) -> Result<Option<Timestamp>> {
        self.ask(Lane::Read, |ledger| ledger.clock_time().map(Some)).await
    }

    /// The events that wait for one webhook.
    pub async fn backlog(&self, of: Subscription) -> Result<Backlog> {
        self.ask(Lane::Read, move |ledger| ledger.outbox().backlog(&of)).await
    }

    /// Fails if the audit log was altered, or the ledger does not add up.
    pub async fn verify_ledger(&self) -> Result<()> {
        self.ask(Lane::Browse, |ledger| ledger.verify().map(drop)).await
    }

    /// Fails unless the ledger can be written.
    pub async fn check_writable(&self) -> Result<()> {
        self.ask(Lane::Write, Ledger::check_writable).await
    }

    pub(super) async fn ask<T: Default + Send + 'static>(
        &self,
        lane: Lane,
        question: impl Fn(&Ledger) -> Result<T, LedgerError> + Send + 'static,
    ) -> Result<T> {
        match self.ledger().await? {
            Some(ledger) => ledger.run(lane, question).await,
            None => Ok(T::default()),
        }
    }
}
