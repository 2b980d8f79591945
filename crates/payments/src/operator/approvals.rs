//! Approving and rejecting.

use errors_core::{ErrorCode, Result, ToolChainError, printable};
use ledger::{Actor, Filter, Session, SessionId, State, Status, Vote};

use super::{Operator, wrong_state};

impl Operator {
    /// The payments that wait for approval, oldest first.
    pub async fn waiting(&self) -> Result<Vec<Session>> {
        let Some(books) = self.books().await? else { return Ok(Vec::new()) };
        let mut filter = Filter::newest(u32::MAX);
        (filter.status, filter.oldest_first) = (Some(Status::PendingApproval), true);
        books.run(move |ledger| ledger.all_sessions(&filter)).await
    }

    /// Adds one person's approval. The session that comes back still waits if more are needed.
    pub async fn approve(&self, id: &SessionId, by: &Actor) -> Result<Session> {
        let (books, session) = self.session(id).await?;
        let (actor, policy) = (by.clone(), self.policy_of(&session));
        let vote = books.run(move |ledger| ledger.approve(&session.id, &actor, policy.as_deref()));
        counted(vote.await?, by)
    }

    /// Ends a payment that waits for approval. The agent is told the reason.
    pub async fn reject(
        &self,
        id: &SessionId,
        by: &Actor,
        reason: Option<&str>,
    ) -> Result<Session> {
        let (books, session) = self.session(id).await?;
        let (actor, policy) = (by.clone(), self.policy_of(&session));
        let reason = reason.map(str::to_owned);
        let vote = books.run(move |ledger| {
            ledger.reject(&session.id, &actor, reason.as_deref(), policy.as_deref())
        });
        counted(vote.await?, by)
    }

    /// Without it, a vote is held to what the session was last asked for.
    fn policy_of(&self, session: &Session) -> Option<std::sync::Arc<policy::Policy>> {
        let resources = &self.payments.resources;
        resources.policy().ok().filter(|_| resources.governs(session))
    }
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
