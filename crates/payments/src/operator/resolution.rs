//! Ending a payment on the operator's word.

use errors_core::{Result, ToolChainError};
use ledger::machine::{Event, Evidence};
use ledger::{Attempt, Lane, ManualResolution, Session, SessionId, State};

use super::{Operator, wrong_state};
use crate::async_ledger::AsyncLedger;
use crate::deadline::Deadline;
use crate::transfer;

impl Operator {
    /// Ends a payment that the cluster cannot decide, or as not paid one that it shows to be dead.
    ///
    /// The cluster is asked once more first, and what it can show beats any resolution. If it does not
    /// answer, the resolution must be [`unchecked`](ManualResolution::unchecked). Nothing is signed or sent.
    pub async fn resolve(
        &self,
        id: &SessionId,
        mut resolution: ManualResolution,
    ) -> Result<Session> {
        let (ledger, session) = self.session(id).await?;
        let State::Submitted { attempt } = &session.state else {
            return Err(not_in_doubt(&session));
        };
        let look = self.look(&ledger, &session, attempt).await;
        // The audit log says what happened, and not what was allowed for.
        (resolution.unchecked, resolution.proven_dead) =
            (resolution.unchecked && look.is_err(), None);
        match look {
            Err(fault) if !resolution.unchecked || attempt.doubt.is_none() => {
                return Err(unanswered(&session, fault));
            }
            Err(_) => {}
            Ok(Evidence::Dead) if resolution.paid => {
                let problem = "the cluster shows that its transaction did not land, and cannot";
                let hint = "Nothing was changed. `--not-paid` ends it.";
                return Err(wrong_state(&session, problem, hint));
            }
            Ok(Evidence::Dead) => resolution.proven_dead = Some(attempt.signature.clone()),
            Ok(evidence) => {
                ledger.apply(id, Event::Observed(attempt.signature.clone(), evidence)).await?;
            }
        }
        let ours = id.clone();
        match ledger.run(Lane::Write, move |ledger| ledger.resolve(&ours, &resolution)).await? {
            Some(ended) => Ok(ended),
            None => Err(not_in_doubt(&self.session(id).await?.1)),
        }
    }

    /// Asks the cluster about `attempt`, which is the live one of `session`.
    pub(super) async fn look(
        &self,
        ledger: &AsyncLedger,
        session: &Session,
        attempt: &Attempt,
    ) -> Result<Evidence> {
        let cluster = self.payments.resources.cluster().await?;
        let observed = async {
            let outcome =
                cluster.outcome(transfer::sent(ledger.wallet(), session, attempt)?).await?;
            Ok(self.payments.evidence(ledger, &cluster, session, attempt, outcome).await)
        };
        Deadline::starting_now().bound(observed).await
    }
}

fn not_in_doubt(session: &Session) -> ToolChainError {
    let hint = "Only a payment that the cluster cannot decide is resolved by hand.";
    wrong_state(session, "is not in doubt", hint)
}

fn unanswered(session: &Session, fault: ToolChainError) -> ToolChainError {
    let hint = match session.state.doubt() {
        Some(_) => {
            "Nothing was changed. The cluster may be able to decide it by now, so try again when \
             an endpoint answers. To rule without it, add `--unchecked`."
        }
        None => {
            "Nothing was changed. Its transaction may still land, so it cannot be resolved until \
             an endpoint answers."
        }
    };
    let problem = format!("the cluster could not be asked about it: {}", fault.message);
    wrong_state(session, &problem, hint).with_source(fault)
}
