//! Does what the [state machine](crate::machine) asks: signs, sends and watches.
//!
//! Any number of drivers, in any number of processes, may carry one payment at once. The ledger
//! lets one of them store an attempt, and they all send those same bytes.

mod pace;
mod sign;

use std::sync::Arc;
use std::time::Duration;

use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Attempt, Route, Session, State};
use wallet::{Cluster, Quote, TxOutcome};

use self::pace::Pace;
use crate::async_ledger::AsyncLedger;
use crate::current_policy::CurrentPolicy;
use crate::deadline::Deadline;
use crate::evidence::evidence;
use crate::in_flight::{InFlight, Name};
use crate::machine::{Action, Event, Evidence};
use crate::{Resources, transfer};

pub(crate) struct Driver {
    pub(crate) resources: Arc<dyn Resources>,
    pub(crate) policy: CurrentPolicy,
    pub(crate) ledger: AsyncLedger,
    pub(crate) cluster: Cluster,
    pub(crate) deadline: Deadline,
    /// Whether a lack of funds ends the session, rather than leaving it to be authorized again.
    pub(crate) ends_if_unfunded: bool,
}

/// How far a driver took a payment.
pub(crate) struct Delivery {
    pub(crate) session: Session,
    /// What the cluster last said of the live attempt.
    pub(crate) evidence: Option<Evidence>,
    /// What stopped it, if anything did.
    pub(crate) fault: Option<ToolChainError>,
}

impl Driver {
    /// Authorizes `session` for a call, and takes it as far as it will go before the deadline.
    /// `quote` is the one with which that call has just opened and authorized it, if it has.
    ///
    /// Also says whether this call is the one that set the payment going.
    pub(crate) async fn carry(
        &self,
        session: Session,
        quote: Option<Quote>,
        opening: &InFlight<Name>,
    ) -> (Delivery, bool) {
        let mut delivery = Delivery { session, evidence: None, fault: None };
        let authorized = match (&quote, &delivery.session.state) {
            (Some(_), State::Ready { .. }) => Ok(Action::Sign { dead: None }),
            (Some(_), _) => Ok(Action::Nothing),
            (None, _) => self.authorize(&mut delivery, opening).await,
        };
        let action = match authorized {
            Ok(action) => action,
            Err(fault) => return (Delivery { fault: Some(fault), ..delivery }, false),
        };
        let began_it = delivery
            .session
            .state
            .authorization()
            .is_some_and(|authorization| authorization.calls == 1);

        if let Err(fault) = self.run(&mut delivery, action, quote).await {
            delivery.fault = Some(fault);
        }
        if matches!(delivery.session.state, State::Ready { .. }) {
            // If this cannot be written the authorization stands, and the error's effect says so.
            self.apply(&mut delivery, Event::Withdraw).await.ok();
        }
        (delivery, began_it)
    }

    /// Does the next thing for a payment that no call is waiting for, and does not wait either.
    /// `outcome` is that of its attempt, if the cluster gave one.
    pub(crate) async fn step(&self, session: Session, outcome: Option<TxOutcome>) -> Delivery {
        let may_sign = self.resources.governs(&session);
        let mut delivery = Delivery { session, evidence: None, fault: None };
        let stepped = async {
            let mut action = match (delivery.session.state.attempt().cloned(), outcome) {
                (None, _) => self.apply(&mut delivery, Event::Proceed).await?,
                (Some(_), None) if delivery.session.is_purchase() => Action::Watch,
                (Some(_), None) => Action::Send,
                (Some(attempt), Some(outcome)) => {
                    let evidence = async { Ok(evidence(&self.cluster, &attempt, outcome).await) };
                    let event = Event::Observed(
                        attempt.signature.clone(),
                        self.deadline.bound(evidence).await?,
                    );
                    self.apply(&mut delivery, event).await?
                }
            };
            if action == Action::Activate && may_sign {
                action = self.activate(&mut delivery).await?;
            }
            action = match action {
                Action::Sign { dead } if may_sign => self.sign(&mut delivery, dead, None).await?,
                Action::Sign { dead: Some(dead) } => {
                    self.apply(&mut delivery, Event::Orphaned(dead)).await?
                }
                action => action,
            };
            if let (Action::Send, Some(attempt)) = (action, delivery.session.state.attempt()) {
                let acknowledged = self.send(attempt).await?;
                self.apply(&mut delivery, acknowledged).await?;
            }
            Ok(())
        };
        let fault = stepped.await.err();
        Delivery { fault, ..delivery }
    }

    async fn run(
        &self,
        delivery: &mut Delivery,
        mut action: Action,
        mut quote: Option<Quote>,
    ) -> Result<()> {
        let mut pace = Pace::default();
        loop {
            action = match (action, delivery.session.state.attempt().cloned()) {
                (Action::Activate, _) => self.activate(delivery).await?,
                (Action::Sign { .. }, _) if !self.resources.governs(&delivery.session) => {
                    return Err(foreign(&delivery.session));
                }
                (Action::Sign { dead }, _) => self.sign(delivery, dead, quote.take()).await?,
                (Action::Send, Some(attempt)) if pace.may_send(&attempt) => {
                    match self.send(&attempt).await {
                        Ok(event) => self.apply(delivery, event).await?,
                        // A failed resend takes nothing from a send that was acknowledged.
                        Err(_) if attempt.route.is_some() => Action::Watch,
                        Err(fault) => {
                            pace.note_fault();
                            delivery.fault = Some(fault);
                            Action::Watch
                        }
                    }
                }
                (Action::Send | Action::Watch, Some(attempt)) => {
                    let Some(pause) = pace.pause(self.deadline) else { return Ok(()) };
                    self.watch(delivery, &attempt, pause, &mut pace).await?
                }
                _ => return Ok(()),
            };
        }
    }

    async fn watch(
        &self,
        to: &mut Delivery,
        attempt: &Attempt,
        pause: Duration,
        pace: &mut Pace,
    ) -> Result<Action> {
        let observed = async {
            let sent = transfer::sent(self.ledger.wallet(), attempt)?;
            let outcome = self.cluster.outcome_after(pause, sent).await?;
            let has_settled = matches!(outcome, TxOutcome::Settled { .. });
            let evidence = evidence(&self.cluster, attempt, outcome).await;
            // Its receipt was refused, and the next look would find it settled without waiting.
            if has_settled && evidence == Evidence::Pending && self.deadline.outlasts(pause) {
                tokio::time::sleep(pause).await;
            }
            Ok(evidence)
        };
        match self.deadline.bound(observed).await {
            Ok(evidence) => {
                match evidence {
                    Evidence::Undecidable(_) => pace.note_fault(),
                    Evidence::Unseen if attempt.route.is_none() => {}
                    _ => {
                        pace.note_recovery();
                        to.fault = None;
                    }
                }
                to.evidence = Some(evidence.clone());
                self.apply(to, Event::Observed(attempt.signature.clone(), evidence)).await
            }
            Err(fault) => {
                pace.note_fault();
                to.fault.get_or_insert(fault);
                // Nobody may have sent it yet, and sending needs no status.
                Ok(if attempt.route.is_none() { Action::Send } else { Action::Watch })
            }
        }
    }

    /// The bytes come from the ledger, so they cannot leave before they are on disk.
    async fn send(&self, attempt: &Attempt) -> Result<Event> {
        let signature = attempt.signature.clone();
        let bytes = self.ledger.run(move |ledger| ledger.signed_bytes(&signature)).await?;
        let via = self.deadline.bound(self.cluster.send(&bytes)).await?;
        let route = Route::new(via.name, via.endpoint);
        Ok(Event::Acknowledged(attempt.signature.clone(), route))
    }

    async fn authorize(&self, delivery: &mut Delivery, opening: &InFlight<Name>) -> Result<Action> {
        let names = Name::all_of(&delivery.session).map(|name| opening.begin(&name)).collect();
        let action;
        (delivery.session, action) = self.ledger.authorize(&delivery.session.id, names).await?;
        Ok(action)
    }

    async fn apply(&self, delivery: &mut Delivery, event: Event) -> Result<Action> {
        let action;
        (delivery.session, action) = self.ledger.apply(&delivery.session.id, event).await?;
        Ok(action)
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
