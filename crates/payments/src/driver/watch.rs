//! Learning what became of an attempt, from the cluster or from another call.

use std::time::Duration;

use errors_core::Result;
use ledger::machine::{Action, Event, Evidence};
use ledger::{Attempt, Lane, Ledger, State};
use wallet::TxOutcome;

use super::pace::Pace;
use super::{Driver, Progress};
use crate::deadline::Deadline;
use crate::transfer;

/// The time for asking the cluster once, where the answer is not worth waiting for.
pub(crate) const ONE_LOOK: Duration = Duration::from_millis(500);
const LEDGER_INTERVAL: Duration = Duration::from_millis(100);

impl Driver {
    /// Asks the cluster after `pause`, and records its evidence.
    pub(super) async fn watch(
        &self,
        progress: &mut Progress,
        attempt: Attempt,
        pause: Duration,
        deadline: Deadline,
        pace: &mut Pace,
    ) -> Result<Action> {
        let (signature, transaction) = (attempt.signature.clone(), progress.transaction.take());
        let attempt = transaction.iter().fold(attempt, Attempt::known_as);
        let observed = async {
            let (cluster, session) = (self.cluster().await?, &progress.session);
            let sent = transfer::sent(self.ledger.wallet(), session, &attempt)?;
            let outcome = cluster.outcome_after(pause, sent).await?;
            let has_settled = matches!(outcome, TxOutcome::Settled { .. });
            let evidence =
                self.payments.evidence(&self.ledger, &cluster, session, &attempt, outcome).await;
            // Its receipt was refused, and the next look would find it settled without waiting.
            if has_settled && evidence == Evidence::Pending && deadline.outlasts(pause) {
                tokio::time::sleep(pause).await;
            }
            Ok(evidence)
        };
        let action = match deadline.bound(observed).await {
            Ok(evidence) => {
                match evidence {
                    Evidence::Undecidable(_) => pace.note_fault(),
                    Evidence::Unseen if attempt.route.is_none() => {}
                    _ => {
                        pace.note_recovery();
                        progress.outage = None;
                    }
                }
                progress.evidence = Some(evidence.clone());
                self.apply(progress, Event::Observed(signature.clone(), evidence)).await?
            }
            Err(failure) => {
                pace.note_fault();
                progress.outage.get_or_insert(failure);
                // Nobody may have sent it yet, and sending needs no status.
                match attempt.route {
                    None => Action::if_unseen(&progress.session),
                    Some(_) => Action::Watch,
                }
            }
        };
        // Most have ended by now. For the rest this spares a search of the wallet's history.
        if let Some(transaction) = transaction.filter(|_| progress.session.state.is_live()) {
            self.apply(progress, Event::Identified { attempt: signature, transaction }).await?;
        }
        Ok(action)
    }

    /// Finds out whether a payment that another call signed must still be sent for its response.
    pub(super) async fn prepare_redelivery(&self, progress: &mut Progress) -> Result<Action> {
        if self.wait_for_other_call(progress).await? {
            return Ok(Action::Watch);
        }
        if let State::Submitted { attempt } = progress.session.state.clone() {
            let (deadline, mut pace) = (self.deadline.within(ONE_LOOK), Pace::default());
            // A ledger that cannot be written must not cost what was paid for.
            self.watch(progress, attempt, Duration::ZERO, deadline, &mut pace).await.ok();
        }
        Ok(if progress.session.lacks_response() { Action::Send } else { Action::Watch })
    }

    /// Whether a call that was still waiting for the response has now had its answer. That call may
    /// have died, so half of this one's time is kept for asking by itself.
    async fn wait_for_other_call(&self, progress: &mut Progress) -> Result<bool> {
        let Some(until) = progress.session.awaited_until() else { return Ok(false) };
        let theirs = until.since(self.ledger.run(Lane::Read, Ledger::now).await?);
        let deadline = self.deadline.within(theirs.min(self.deadline.remaining() / 2));
        while progress.session.is_awaited && deadline.outlasts(LEDGER_INTERVAL) {
            tokio::time::sleep(LEDGER_INTERVAL).await;
            self.apply(progress, Event::Proceed).await?;
        }
        Ok(!progress.session.is_awaited)
    }
}
