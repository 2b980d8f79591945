//! A wallet's ledger, as the payment tools and the driver use it.

use std::ops::Deref;
use std::sync::Arc;

use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::machine::{Action, Event};
use ledger::{Attempt, Lane, Ledger, LedgerError, Session, SessionId};
use wallet::{Pubkey, Signer};

use crate::Resources;
use crate::in_flight::{InFlightGuard, Name};
use crate::transfer::{address, pubkey};

#[derive(Clone)]
pub(crate) struct AsyncLedger(pub(crate) Ledger);

impl Deref for AsyncLedger {
    type Target = Ledger;

    fn deref(&self) -> &Ledger {
        &self.0
    }
}

impl AsyncLedger {
    /// `None` if nothing was ever paid, and no wallet can be read to say whose ledger to start.
    pub(crate) async fn find(resources: &dyn Resources) -> Result<Option<Self>> {
        Ok(resources.ledger().await?.map(Self))
    }

    /// The ledger, or else why there is no wallet to start one for.
    pub(crate) async fn needed(resources: &dyn Resources) -> Result<Self> {
        match Self::find(resources).await? {
            Some(ledger) => Ok(ledger),
            None => Ok(Self::with_signer(resources).await?.0),
        }
    }

    /// `None` if there is no ledger yet. None is started.
    pub(crate) async fn existing(resources: &dyn Resources) -> Result<Option<Self>> {
        Ok(resources.existing_ledger().await?.map(Self))
    }

    /// The signer, with the ledger that is certain to be its own.
    pub(crate) async fn with_signer(resources: &dyn Resources) -> Result<(Self, Arc<dyn Signer>)> {
        let signer = resources.signer().await?;
        match Self::find(resources).await? {
            Some(ledger) if ledger.owner().wallet == address(signer.address()) => {
                Ok((ledger, signer))
            }
            _ => {
                let message = "The ledger in use is not this wallet's";
                Err(ToolChainError::new(ErrorCode::StorageError, message)
                    .with_hint("The wallet has changed. Ask the operator to restart Bursar."))
            }
        }
    }

    /// The address that signs every payment in them.
    pub(crate) fn wallet(&self) -> Pubkey {
        pubkey(self.owner().wallet)
    }

    /// As [`Ledger::run`], for a write after which the reconciler would pay. A call that has timed out
    /// may be followed by one that finds nothing and says `effect: none`. So the write is undone if
    /// its caller is gone by its turn, and holds the payment's `names` until it has ended.
    pub(crate) async fn run_while_awaited<T: Send + 'static>(
        &self,
        lane: Lane,
        names: Vec<InFlightGuard<Name>>,
        work: impl Fn(&Ledger) -> Result<T, LedgerError> + Send + 'static,
    ) -> Result<T> {
        let caller = Arc::new(());
        let awaited = Arc::downgrade(&caller);
        self.run(lane, move |ledger| {
            let (_names, awaited) = (&names, awaited.clone());
            work(&ledger.unless(move || awaited.strong_count() == 0))
        })
        .await
    }

    /// Puts `event` to the state machine, and records what it decides.
    pub(crate) async fn apply(&self, id: &SessionId, event: Event) -> Result<(Session, Action)> {
        let id = id.clone();
        self.run(Lane::Read, move |ledger| ledger.apply(&id, &event)).await
    }

    /// Applies [`Event::Authorize`], [while it is awaited](Self::run_while_awaited).
    pub(crate) async fn authorize(
        &self,
        id: &SessionId,
        names: Vec<InFlightGuard<Name>>,
    ) -> Result<(Session, Action)> {
        let id = id.clone();
        self.run_while_awaited(Lane::Read, names, move |ledger| {
            ledger.apply(&id, &Event::Authorize)
        })
        .await
    }

    /// Notes that the agent is being told how `sessions` ended. If that cannot be noted, the agent
    /// is only told once more.
    pub(crate) async fn note_reported(&self, sessions: impl IntoIterator<Item = &Session>) {
        let untold = sessions.into_iter().filter(|it| it.may_be_retried() && !it.reported);
        let ids = Vec::from_iter(untold.map(|it| it.id.clone()));
        if !ids.is_empty() {
            let mark = move |it: &Ledger| ids.iter().try_for_each(|id| it.mark_reported(id));
            self.run(Lane::Write, mark).await.ok();
        }
    }

    /// What was stored with `attempt`. Only these bytes are sent, so none leave before they are on
    /// disk.
    pub(crate) async fn signed_bytes(&self, attempt: &Attempt) -> Result<Vec<u8>> {
        let signature = attempt.signature.clone();
        self.run(Lane::Read, move |ledger| ledger.signed_bytes(&signature)).await
    }
}
