//! What the operator can do and an agent cannot.

mod accounts;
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
mod refunds;
mod resolution;
mod rotation;
mod runs;
mod sign_ins;
mod statement;
mod timeline;
mod upkeep;

use errors_core::{ErrorCode, Result, ToolChainError, excerpt};
use ledger::machine::Event;
use ledger::{
    Actor, Agent, BudgetId, Freeze, IdempotencyKey, Lane, Ledger, Session, SessionId, State,
    TaskBudget,
};

pub use self::approvals::{ApprovalRequest, Queue};
pub use self::comparison::Comparison;
pub use self::entry::{Entry, PurchaseEntry};
pub use self::export::{Export, Format};
pub use self::listing::{Selection, Subtotal};
pub use self::monitoring::Prerequisite;
pub use self::reclaim::Reclaimed;
pub use self::recovery::Recovery;
pub use self::rotation::{Rotated, Rotation, RotationPlan};
pub use self::statement::{AssetStatement, Figure, Flows, Statement, StatementLine};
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
        self.cancel_all(id, by).await.map(|(first, _)| first)
    }

    /// As [`Self::cancel`], with the others that were called off too: the rest of a series, or all
    /// that is not signed of a batch or series that `id` names by its own id or token.
    pub async fn cancel_all(&self, id: &SessionId, by: &Actor) -> Result<(Session, Vec<Session>)> {
        let (ledger, session) = self.session(id).await?;
        let refusal = |session| wrong_state(session, "cannot be cancelled", "Nothing was changed.");
        let first = if session.id == *id { session.series().map(|it| it.number) } else { Some(0) };
        let rest = session.parent.as_ref().map(|it| it.id.clone()).zip(first);
        if rest.is_none() && !session.state.is_unsigned() {
            return Err(refusal(&session));
        }
        let facts = serde_json::json!({"session": session.id, "by": by});
        ledger.run(Lane::Write, move |ledger| ledger.audit("cancel_asked", facts.clone())).await?;
        let ended = match rest {
            Some((parent, first)) => {
                ledger.run(Lane::Write, move |it| it.cancel_members(&parent, first)).await?
            }
            None => vec![ledger.apply(id, Event::Cancel).await?.0],
        };
        match ended.split_first() {
            Some((first, others)) if first.state == State::Cancelled => {
                Ok((first.clone(), others.to_vec()))
            }
            other => Err(refusal(other.map_or(&session, |it| it.0))),
        }
    }

    /// How many payments of the batch that `agent` opened with `key` have ended, and how many there are.
    pub async fn batch_progress(
        &self,
        agent: Agent,
        key: IdempotencyKey,
    ) -> Result<Option<(u32, u32)>> {
        let count = move |it: &Ledger| {
            it.batch_by_key(&agent, &key)?.map(|batch| it.count_ended(&batch.id)).transpose()
        };
        self.ask(Lane::Browse, count).await
    }

    /// The rows, of any agent's batches, that have one of `keys` and are paid or still may be.
    pub async fn rows_by_key(&self, keys: Vec<IdempotencyKey>) -> Result<Vec<Session>> {
        self.ask(Lane::Browse, move |it: &Ledger| it.rows_by_key(&keys)).await
    }

    /// Stops all new signing for the agents that match `agent`, or with `None` for all, in every
    /// process. False if it already was. What is already signed still lands.
    pub async fn freeze(&self, agent: Option<Agent>, by: Actor) -> Result<bool> {
        let ledger = AsyncLedger::needed(&*self.payments.resources).await?;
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
        if by.token().is_none() || self.policy()?.may_approve(&by.name) {
            return Ok(());
        }
        let message = format!("`{}` is not one of the policy's approvers", by.name.as_str());
        Err(ToolChainError::new(ErrorCode::PermissionDenied, message)
            .with_hint("Ask one of them, or the operator, to lift the freeze."))
    }

    /// The policy as it is now.
    pub fn policy(&self) -> Result<std::sync::Arc<policy::Policy>> {
        self.payments.resources.policy()
    }

    /// Whether this project may sign for `session`.
    pub fn governs(&self, session: &Session) -> bool {
        self.payments.resources.governs(session)
    }

    /// The first `limit`, in order, of the agents that have opened a payment.
    pub async fn agents(&self, limit: usize) -> Result<Vec<Agent>> {
        self.ask(Lane::Browse, move |ledger| ledger.paying_agents(limit)).await
    }

    /// Whether any agent that matches `pattern` has opened a payment.
    pub async fn knows_agent(&self, pattern: Agent) -> Result<bool> {
        self.ask(Lane::Browse, move |ledger| ledger.knows_agent(&pattern)).await
    }

    /// The task budget `id`, if `agent` may pay under it now.
    pub async fn open_budget(&self, agent: Agent, id: BudgetId) -> Result<Option<TaskBudget>> {
        let find = move |it: &Ledger| {
            let (now, budget) = (it.now()?, it.task_budget(&agent, std::slice::from_ref(&id))?);
            Ok(budget.ok().flatten().filter(|it| it.is_open(now)))
        };
        self.ask(Lane::Read, find).await
    }

    /// The freezes in force.
    pub async fn freezes(&self) -> Result<Vec<Freeze>> {
        self.ask(Lane::Read, Ledger::freezes).await
    }

    async fn session(&self, id: &SessionId) -> Result<(AsyncLedger, Session)> {
        if let Some(ledger) = self.ledger().await? {
            let id = id.clone();
            let find = move |it: &Ledger| {
                it.session(&id)?.map_or_else(|| it.member_named(&id), |it| Ok(Some(it)))
            };
            if let Some(session) = ledger.run(Lane::Read, find).await? {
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
