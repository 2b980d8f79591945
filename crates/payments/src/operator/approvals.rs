//! Approving and rejecting.

use errors_core::{ErrorCode, Fix, Result, ToolChainError, printable};
use ledger::{Actor, Filter, Lane, Ledger, LedgerError, Session, SessionId, State, Status, Vote};

use super::{Operator, wrong_state};
use crate::current_policy::Source;
use crate::deadline::Deadline;

/// A payment, with what else an approver must know of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The payment.
    pub session: Session,
    /// Whether any payment to its payee has settled.
    pub was_paid_before: bool,
}

impl ApprovalRequest {
    fn of(session: Session, ledger: &Ledger) -> Result<Self, LedgerError> {
        Ok(Self { was_paid_before: ledger.has_paid(session.payee)?, session })
    }
}

impl Operator {
    /// The `limit` payments that have waited longest for approval, oldest first.
    pub async fn queue(&self, limit: u32) -> Result<Vec<ApprovalRequest>> {
        let Some(ledger) = self.ledger().await? else { return Ok(Vec::new()) };
        let cases = ledger.run(Lane::Browse, move |ledger| {
            let sessions = ledger.all_sessions(&longest_waiting(limit))?;
            sessions.into_iter().map(|session| ApprovalRequest::of(session, ledger)).collect()
        });
        cases.await
    }

    /// One payment, whether or not it still waits.
    pub async fn case(&self, id: &SessionId) -> Result<ApprovalRequest> {
        let (ledger, session) = self.session(id).await?;
        ledger.run(Lane::Read, move |ledger| ApprovalRequest::of(session.clone(), ledger)).await
    }

    /// The payments that wait for approval, oldest first.
    pub async fn waiting(&self) -> Result<Vec<Session>> {
        self.ask(Lane::Browse, |ledger| ledger.all_sessions(&longest_waiting(u32::MAX))).await
    }

    /// Adds one person's approval. The session that comes back still waits if more are needed.
    pub async fn approve(&self, id: &SessionId, by: &Actor) -> Result<Session> {
        let (ledger, session) = self.session(id).await?;
        let (actor, policy) = (by.clone(), self.policy_of(&session).await);
        let vote = ledger
            .run(Lane::Write, move |ledger| ledger.approve(&session.id, &actor, policy.as_ref()));
        counted(vote.await?, by)
    }

    /// Ends a payment that waits for approval. The agent is told the reason.
    pub async fn reject(
        &self,
        id: &SessionId,
        by: &Actor,
        reason: Option<&str>,
    ) -> Result<Session> {
        let (ledger, session) = self.session(id).await?;
        let (actor, policy) = (by.clone(), self.policy_of(&session).await);
        let reason = reason.map(str::to_owned);
        let vote = ledger.run(Lane::Write, move |ledger| {
            ledger.reject(&session.id, &actor, reason.as_deref(), policy.as_ref())
        });
        counted(vote.await?, by)
    }

    /// Without it, a vote is held to what the session was last asked for.
    async fn policy_of(&self, session: &Session) -> Option<Source> {
        if !self.payments.resources.governs(session) {
            return None;
        }
        let source = |source| std::future::ready(Ok(source));
        self.payments.policy.decide(session.payee, Deadline::starting_now(), source).await.ok()
    }
}

fn longest_waiting(limit: u32) -> Filter {
    let mut filter = Filter::newest(limit);
    (filter.status, filter.oldest_first) = (Some(Status::PendingApproval), true);
    filter
}

fn counted(vote: Vote, by: &Actor) -> Result<Session> {
    let name = by.name.as_str();
    match vote {
        Vote::Counted(session) => Ok(session),
        Vote::Repeated(session) => {
            let hint = "Each approval must come from another person.";
            Err(wrong_state(&session, &format!("`{name}` has already approved it"), hint))
        }
        Vote::Stranger(session) => {
            let needs = session.approval.map(|approval| approval.needs).unwrap_or_default();
            let approvers = needs.approvers().join(" or ");
            let message = format!("`{name}` is not one of this payment's approvers");
            Err(ToolChainError::new(ErrorCode::PermissionDenied, message)
                .with_detail("approvers", needs.approvers())
                .with_extension(Fix::Hint)
                .with_hint(format!("It can be decided by {}.", printable(&approvers))))
        }
        Vote::NotWaiting(Session { state: State::Failed { error }, .. }) => Err(error),
        Vote::NotWaiting(session) => {
            let hint = match session.approval_timed_out() {
                true => "Its time ran out. The agent can ask again by repeating its call.",
                false => "Only a payment that waits for approval can be approved or rejected.",
            };
            Err(wrong_state(&session, "it does not wait for approval", hint))
        }
    }
}
