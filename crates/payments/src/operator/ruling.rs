//! Ending a payment on the operator's word.

use errors_core::{Result, ToolChainError};
use ledger::{Attempt, Ruling, Session, SessionId, State};

use super::{Operator, wrong_state};
use crate::books::Books;
use crate::deadline::Deadline;
use crate::evidence::observe;
use crate::machine::{Event, Evidence};

impl Operator {
    /// Ends a payment that the cluster cannot decide, or as not paid one that it shows to be dead.
    ///
    /// The cluster is asked once more first, and what it can show beats any ruling. If it does not
    /// answer, the ruling must be [`unchecked`](Ruling::unchecked). Nothing is signed or sent.
    pub async fn resolve(&self, id: &SessionId, mut ruling: Ruling) -> Result<Session> {
        let (books, session) = self.session(id).await?;
        let State::Submitted { attempt } = &session.state else {
            return Err(not_in_doubt(&session));
        };
        let look = self.look(&books, attempt).await;
        // The audit log says what happened, and not what was allowed for.
        (ruling.unchecked, ruling.proven_dead) = (ruling.unchecked && look.is_err(), None);
        match look {
            Err(fault) if !ruling.unchecked || attempt.doubt.is_none() => {
                return Err(unanswered(&session, fault));
            }
            Err(_) => {}
            Ok(Evidence::Dead) if ruling.paid => {
                let problem = "the cluster shows that its transaction did not land, and cannot";
                let hint = "Nothing was changed. `--not-paid` ends it.";
                return Err(wrong_state(&session, problem, hint));
            }
            Ok(Evidence::Dead) => ruling.proven_dead = Some(attempt.signature.clone()),
            Ok(evidence) => {
                books.apply(id, Event::Observed(attempt.signature.clone(), evidence)).await?;
            }
        }
        let ours = id.clone();
        match books.run(move |ledger| ledger.resolve(&ours, &ruling)).await? {
            Some(ended) => Ok(ended),
            None => Err(not_in_doubt(&self.session(id).await?.1)),
        }
    }

    async fn look(&self, books: &Books, attempt: &Attempt) -> Result<Evidence> {
        let cluster = self.payments.resources.cluster().await?;
        Deadline::starting_now().bound(observe(&cluster, books.wallet(), attempt)).await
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
