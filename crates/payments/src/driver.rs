//! Does what the [state machine](ledger::machine) asks, for every kind of payment: signs through a
//! [`Scheme`], sends through a [`Transport`], and watches the cluster.
//!
//! Any number of drivers, in any number of processes, may work on one payment at once. The ledger
//! lets one of them store an attempt, and they all send those same bytes.

mod pace;
mod sign;
mod watch;

use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::machine::{Action, Event, Evidence};
use ledger::{Attempt, Lane, Session, State, TxSignature};
use wallet::{Cluster, TxOutcome};

use self::pace::Pace;
pub(crate) use self::watch::ONE_LOOK;
use crate::Payments;
use crate::async_ledger::AsyncLedger;
use crate::deadline::Deadline;
use crate::in_flight::{InFlight, Name};
use crate::scheme::{Scheme, TransferScheme};
use crate::transport::{Delivery, Transport};

pub(crate) struct Driver {
    pub(crate) payments: Payments,
    pub(crate) ledger: AsyncLedger,
    /// The cluster to watch, if the caller has it at hand. Otherwise it is opened when needed.
    pub(crate) cluster: Option<Cluster>,
    pub(crate) deadline: Deadline,
    /// Whether a lack of funds ends the session, rather than leaving it to be authorized again.
    pub(crate) ends_if_unfunded: bool,
}

/// How far a driver took a payment.
pub(crate) struct Progress {
    pub(crate) session: Session,
    /// What the cluster last said of the live attempt.
    pub(crate) evidence: Option<Evidence>,
    /// What stopped the driver, if anything did.
    pub(crate) error: Option<ToolChainError>,
    /// Why the cluster could not be reached, if it has not been since.
    pub(crate) outage: Option<ToolChainError>,
    /// Whether this driver's call was the first to authorize the payment.
    pub(crate) was_first: bool,
    /// Whether this driver stored an attempt.
    pub(crate) has_signed: bool,
    /// The id that the transport has proven to be the attempt's, until it is stored.
    transaction: Option<TxSignature>,
}

impl Progress {
    pub(crate) fn new(session: Session) -> Self {
        let (evidence, error, outage, transaction) = (None, None, None, None);
        Self { session, evidence, error, outage, was_first: false, has_signed: false, transaction }
    }
}

impl Driver {
    /// Authorizes `session` for a call, and takes it as far as it will go before the deadline.
    /// `quote` is the one with which that call has just opened and authorized it, if it has.
    pub(crate) async fn pay<S: Scheme>(
        &self,
        session: Session,
        quote: Option<S::Quote>,
        opening: &InFlight<Name>,
        scheme: &S,
        transport: &mut dyn Transport,
    ) -> Progress {
        let mut progress = Progress::new(session);
        let authorized = match (&quote, &progress.session.state) {
            (Some(_), State::Ready { .. }) => Ok(Action::Sign { dead: None }),
            (Some(_), _) => Ok(Action::Nothing),
            (None, _) => self.authorize(&mut progress, opening).await,
        };
        let action = match authorized {
            Ok(action) => action,
            Err(error) => return Progress { error: Some(error), ..progress },
        };
        progress.was_first = progress.session.state.authorization().is_some_and(|it| it.calls == 1);

        progress.error =
            self.run(&mut progress, action, Some(scheme), quote, transport).await.err();
        if matches!(progress.session.state, State::Ready { .. }) {
            // If this cannot be written the authorization stands, and the error's effect says so.
            self.apply(&mut progress, Event::Withdraw).await.ok();
            // Another driver may have signed meanwhile, and then its progress is the news.
            if progress.session.state.attempt().is_some() {
                let was_first = progress.was_first;
                return Progress { was_first, ..self.follow(progress.session, transport).await };
            }
        }
        progress
    }

    /// Takes a payment that is authorized already as far as it will go before the deadline.
    pub(crate) async fn finish(
        &self,
        session: Session,
        scheme: &impl Scheme,
        transport: &mut dyn Transport,
    ) -> Progress {
        let mut progress = Progress::new(session);
        progress.error = match self.apply(&mut progress, Event::Proceed).await {
            Ok(action) => {
                self.run(&mut progress, action, Some(scheme), None, transport).await.err()
            }
            Err(error) => Some(error),
        };
        progress
    }

    /// Takes a payment further for a call that does not sign for it.
    pub(crate) async fn follow(&self, session: Session, transport: &mut dyn Transport) -> Progress {
        let (action, mut progress) = (Action::to_follow(&session), Progress::new(session));
        let no_scheme = None::<&TransferScheme>;
        progress.error = self.run(&mut progress, action, no_scheme, None, transport).await.err();
        progress
    }

    /// Does the next thing for a payment that no call is waiting for, and does not wait either.
    /// `outcome` is that of its attempt, if the cluster gave one.
    pub(crate) async fn step(
        &self,
        session: Session,
        outcome: Option<TxOutcome>,
        scheme: &impl Scheme,
        transport: &mut dyn Transport,
    ) -> Progress {
        let may_sign = self.payments.resources.governs(&session);
        let mut progress = Progress::new(session);
        let stepped = async {
            let mut action = match (progress.session.state.attempt().cloned(), outcome) {
                (None, _) => self.apply(&mut progress, Event::Proceed).await?,
                (Some(_), None) => Action::if_unseen(&progress.session),
                (Some(attempt), Some(outcome)) => {
                    let weighed = async {
                        let (cluster, session) = (&self.cluster().await?, &progress.session);
                        Ok(self
                            .payments
                            .evidence(&self.ledger, cluster, session, &attempt, outcome)
                            .await)
                    };
                    let evidence = self.deadline.bound(weighed).await?;
                    self.apply(&mut progress, Event::Observed(attempt.signature, evidence)).await?
                }
            };
            if action == Action::Activate && may_sign {
                action = self.activate(&mut progress).await?;
            }
            action = match action {
                Action::Sign { dead } if may_sign => {
                    self.sign(&mut progress, dead, scheme, None, &transport.readiness()).await?
                }
                Action::Sign { dead: Some(dead) } => {
                    self.apply(&mut progress, Event::Orphaned(dead)).await?
                }
                action => action,
            };
            if let (Action::Send, Some(attempt)) =
                (action, progress.session.state.attempt().cloned())
            {
                progress.outage = self.send(&mut progress, &attempt, transport).await?;
            }
            Ok(())
        };
        let error = stepped.await.err();
        Progress { error, ..progress }
    }

    async fn run<S: Scheme>(
        &self,
        progress: &mut Progress,
        mut action: Action,
        scheme: Option<&S>,
        mut quote: Option<S::Quote>,
        transport: &mut dyn Transport,
    ) -> Result<()> {
        let (mut pace, mut watch_until) = (Pace::default(), None);
        loop {
            action = match (action, progress.session.state.attempt().cloned(), scheme) {
                (Action::Activate, ..) => self.activate(progress).await?,
                (Action::Sign { .. }, ..)
                    if !self.payments.resources.governs(&progress.session) =>
                {
                    return Err(foreign(&progress.session));
                }
                (Action::Sign { dead }, _, Some(scheme)) => {
                    self.sign(progress, dead, scheme, quote.take(), &transport.readiness()).await?
                }
                (Action::Redeliver, ..) => self.prepare_redelivery(progress).await?,
                (Action::Send, Some(attempt), _) if pace.may_send(&attempt) => {
                    let failure = self.send(progress, &attempt, transport).await?;
                    // A failed resend takes nothing from a send that was acknowledged.
                    if failure.is_some() && attempt.route.is_none() {
                        pace.note_fault();
                        progress.outage = failure;
                    }
                    Action::Watch
                }
                (Action::Send | Action::Watch, Some(attempt), _)
                    if progress.session.state.is_live() =>
                {
                    let deadline = *watch_until.get_or_insert_with(|| {
                        let wait = transport.wait_for_evidence(&progress.session);
                        wait.map_or(self.deadline, |wait| self.deadline.within(wait))
                    });
                    let Some(pause) = pace.pause(deadline) else { return Ok(()) };
                    let next = self.watch(progress, attempt, pause, deadline, &mut pace).await?;
                    // What was paid for is not kept from the agent while the cluster catches up.
                    if progress.session.is_delivered() { Action::Nothing } else { next }
                }
                _ => return Ok(()),
            };
        }
    }

    /// Gives why the transport failed, if it did.
    async fn send(
        &self,
        progress: &mut Progress,
        attempt: &Attempt,
        transport: &mut dyn Transport,
    ) -> Result<Option<ToolChainError>> {
        let is_redelivery = !progress.has_signed;
        match transport.send(&self.ledger, &mut progress.session, attempt, is_redelivery).await? {
            Delivery::Acknowledged(route) => {
                self.apply(progress, Event::Acknowledged(attempt.signature.clone(), route)).await?;
            }
            Delivery::HandedOver(transaction) => progress.transaction = transaction,
            Delivery::Failed(failure) => return Ok(Some(failure)),
        }
        Ok(None)
    }

    async fn authorize(&self, progress: &mut Progress, opening: &InFlight<Name>) -> Result<Action> {
        let names = Name::all_of(&progress.session).map(|name| opening.begin(&name)).collect();
        let action;
        (progress.session, action) = self.ledger.authorize(&progress.session.id, names).await?;
        Ok(action)
    }

    async fn apply(&self, progress: &mut Progress, event: Event) -> Result<Action> {
        // Most events change nothing, so the ledger is read first. This one nearly always does.
        let settles = progress.has_signed
            && progress.session.state.is_live()
            && matches!(event, Event::Observed(_, Evidence::Settled { .. }));
        let (lane, id) =
            (if settles { Lane::Write } else { Lane::Read }, progress.session.id.clone());
        let action;
        (progress.session, action) = self.ledger.run(lane, move |it| it.apply(&id, &event)).await?;
        Ok(action)
    }

    async fn cluster(&self) -> Result<Cluster> {
        match &self.cluster {
            Some(cluster) => Ok(cluster.clone()),
            None => self.payments.resources.cluster().await,
        }
    }
}

/// Another project's policy is not the one that allowed the payment, and must not sign for it.
pub(crate) fn foreign(session: &Session) -> ToolChainError {
    let message = "The payment was opened by another project, and only that one may sign for it";
    ToolChainError::new(ErrorCode::PermissionDenied, message)
        .with_detail("session_id", session.id.as_str())
        .with_hint("Repeat the call in the project that opened it, or cancel the payment.")
}

#[cfg(test)]
mod tests;
