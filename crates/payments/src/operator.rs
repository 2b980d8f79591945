//! What the operator can do and an agent cannot.

mod approvals;
mod audit;
mod comparison;
mod diagnosis;
mod entry;
mod export;
mod listing;
mod monitoring;
mod overview;
mod reclaim;
mod recovery;
mod resolution;
mod sign_ins;
mod timeline;
mod upkeep;

use errors_core::{ErrorCode, Result, ToolChainError, excerpt};
use ledger::machine::Event;
use ledger::{Actor, Agent, Freeze, Lane, Ledger, Session, SessionId, State};

pub use self::approvals::ApprovalRequest;
pub use self::comparison::Comparison;
pub use self::entry::{Entry, PurchaseEntry};
pub use self::export::{Export, Format};
pub use self::listing::Selection;
pub use self::monitoring::Prerequisite;
pub use self::reclaim::Reclaimed;
pub use self::recovery::Recovery;
pub use self::timeline::{Step, Timeline};
use crate::Payments;
use crate::async_ledger::AsyncLedger;

/// The operator's handle on every agent's payments.
#[derive(Clone)]
pub struct Operator {
    payments: Payments,
}

impl Payments {
    /// The operator's powers. No tool is given them.
    pub fn operator(&self) -> Operator {
        Operator { payments: self.clone() }
    }
}

impl Operator {
    /// Every payment that can move on with nobody's help. One that the
    /// cluster cannot decide has a [`doubt`](ledger::State::doubt).
    pub async fn under_way(&self) -> Result<Vec<Session>> {
        match self.ledger().await? {
            Some(ledger) => ledger.run(Lane::Read, Ledger::under_way).await,
            None => Ok(Vec::new()),
        }
    }

    /// Calls off any agent's payment that is not signed, such as one that is scheduled.
    pub async fn cancel(&self, id: &SessionId, by: &Actor) -> Result<Session> {
        let (ledger, session) = self.session(id).await?;
        let refusal = |session| wrong_state(session, "cannot be cancelled", "Nothing was changed.");
        if !session.state.is_unsigned() {
            return Err(refusal(&session));
        }
        let facts = serde_json::json!({"session": id, "by": by});
        ledger.run(Lane::Write, move |ledger| ledger.audit("cancel_asked", facts.clone())).await?;
        let (after, _) = ledger.apply(id, Event::Cancel).await?;
        if after.state == State::Cancelled { Ok(after) } else { Err(refusal(&after)) }
    }

    /// Stops all new signing for the agents that match `agent`, or with `None` for all, in every
    /// process. False if it already was. What is already signed still lands.
    pub async fn freeze(&self, agent: Option<Agent>, by: Actor) -> Result<bool> {
        let ledger = match AsyncLedger::find(&*self.payments.resources).await? {
            Some(ledger) => ledger,
            // There is no wallet to freeze, and this says why.
            None => AsyncLedger::with_signer(&*self.payments.resources).await?.0,
        };
        ledger.run(Lane::Urgent, move |ledger| ledger.freeze(agent.clone(), &by)).await
    }

    /// Lifts that very freeze, and no other. False if there was none.
    pub async fn unfreeze(&self, agent: Option<Agent>, by: Actor) -> Result<bool> {
        self.check_may_unfreeze(&by)?;
        self.ask(Lane::Urgent, move |ledger| ledger.unfreeze(agent.as_ref(), &by)).await
    }

    /// Anyone may stop payments. To let them go again takes the operator, or someone whose vote
    /// the policy would count.
    pub fn check_may_unfreeze(&self, by: &Actor) -> Result<()> {
        if by.token().is_none() {
            return Ok(());
        }
        let policy = self.payments.resources.policy()?;
        let named = policy.approvers();
        if named.is_empty() || named.contains(&by.name) {
            return Ok(());
        }
        let message = format!("`{}` is not one of the policy's approvers", by.name.as_str());
        Err(ToolChainError::new(ErrorCode::PermissionDenied, message)
            .with_hint("Ask one of them, or the operator, to lift the freeze."))
    }

    /// Whether any agent that matches `pattern` has opened a payment.
    pub async fn knows_agent(&self, pattern: Agent) -> Result<bool> {
        self.ask(Lane::Browse, move |ledger| ledger.knows_agent(&pattern)).await
    }

    /// The freezes in force.
    pub async fn freezes(&self) -> Result<Vec<Freeze>> {
        self.ask(Lane::Read, Ledger::freezes).await
    }

    async fn session(&self, id: &SessionId) -> Result<(AsyncLedger, Session)> {
        if let Some(ledger) = self.ledger().await? {
            let id = id.clone();
            if let Some(session) = ledger.run(Lane::Read, move |ledger| ledger.session(&id)).await?
            {
                return Ok((ledger, session));
            }
        }
        let message = format!("There is no session `{}`", excerpt(id.as_str(), 64));
        Err(ToolChainError::new(ErrorCode::SessionNotFound, message)
            .with_hint("Check the id, and that the network and wallet are the payment's."))
    }

    async fn ledger(&self) -> Result<Option<AsyncLedger>> {
        AsyncLedger::existing(&*self.payments.resources).await
    }
}

fn wrong_state(session: &Session, problem: &str, hint: &str) -> ToolChainError {
    let Session { id, state, .. } = session;
    let message = format!("`{id}` is {}, and {problem}", state.status());
    ToolChainError::new(ErrorCode::InvalidSessionState, message)
        .with_detail("session_id", id.as_str())
        .with_effect(state.effect())
        .with_hint(hint)
}
