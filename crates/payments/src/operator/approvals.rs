//! Approving and rejecting.

use errors_core::{ErrorCode, Fix, Result, ToolChainError, printable};
use ledger::{
    Actor, Ballot, Filter, Lane, Ledger, LedgerError, Session, SessionId, State, Status, Vote,
    funds_needed, shortfall,
};
use policy::{Amount, Approver, Policy, Requirement};

use super::{Operator, wrong_state};
use crate::current_policy::Source;
use crate::deadline::Deadline;

const TIME_FOR_BALANCES: std::time::Duration = std::time::Duration::from_secs(3);

/// A payment, with what else an approver must know of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The payment.
    pub session: Session,
    /// Whether any payment to its payee has settled.
    pub was_paid_before: bool,
    /// The payments of its batch or series that wait with it, or all of them if none waits. Each has
    /// whether its payee was paid before. Empty for a single payment.
    pub members: Vec<(Session, bool)>,
    /// What the wallet lacks to pay those, if there are any and the cluster has said.
    pub shortfall: Option<Vec<Amount>>,
    /// Whether it waits for other people than the policy now asks for. The next vote brings it up to date.
    pub is_outdated: bool,
}

/// One page of what waits for approval.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Queue {
    /// Those that need the person who asked come first, and within each kind the oldest.
    pub cases: Vec<ApprovalRequest>,
    /// How many need that person, on all pages.
    pub needing: usize,
    /// How many wait, on all pages.
    pub total: usize,
}

impl ApprovalRequest {
    /// What a vote on it decides, in each asset.
    pub fn totals(&self) -> Vec<Amount> {
        match self.members.is_empty() {
            true => vec![self.session.terms.amount.clone()],
            false => Amount::totals(self.members.iter().map(|(it, _)| &it.terms.amount)),
        }
    }

    /// The payments that a vote on it decides, or has decided.
    pub fn payments(&self) -> impl Iterator<Item = &Session> {
        self.members
            .iter()
            .map(|(it, _)| it)
            .chain(self.members.is_empty().then_some(&self.session))
    }

    fn of(session: Session, ledger: &Ledger) -> Result<Self, LedgerError> {
        let mut members =
            session.parent.as_ref().map_or(Ok(Vec::new()), |it| ledger.members(&it.id))?;
        if members.iter().any(is_waiting) {
            members.retain(is_waiting);
        }
        let session = members.first().filter(|it| is_waiting(it)).cloned().unwrap_or(session);
        let members =
            members.into_iter().map(|it| ledger.has_paid(it.payee).map(|paid| (it, paid)));
        let members = members.collect::<Result<_, _>>()?;
        Ok(Self {
            was_paid_before: ledger.has_paid(session.payee)?,
            session,
            members,
            shortfall: None,
            is_outdated: false,
        })
    }
}

impl Operator {
    /// Up to `limit` of the approvals that are asked for, after the first `skipped`, as `person` sees them.
    pub async fn queue(&self, person: &Approver, skipped: usize, limit: usize) -> Result<Queue> {
        let (policy, mut waiting) = (self.policy().ok(), self.waiting().await?);
        let needs_them = |session: &Session| {
            let Some(approval) = &session.approval else { return false };
            let signers = approval.signers();
            let is_wanted = |rule: &Requirement| rule.accepts(person) && rule.missing(&signers) > 0;
            match &policy {
                Some(policy) if self.is_outdated(session, policy) => policy.may_approve(person),
                _ if approval.is_complete() => approval.needs.accepts(person),
                _ => !signers.contains(person) && approval.needs.requirements.iter().any(is_wanted),
            }
        };
        waiting.sort_by_cached_key(|it| !needs_them(it));
        let (needing, total) = (waiting.partition_point(needs_them), waiting.len());
        let cases = self.cases_of(waiting.into_iter().skip(skipped).take(limit).collect()).await?;
        Ok(Queue { cases, needing, total })
    }

    /// As [`Self::case`] for each of `ids`, without asking the cluster. A batch or series comes once.
    pub async fn cases(&self, ids: &[SessionId]) -> Result<Vec<ApprovalRequest>> {
        let mut sessions: Vec<Session> = Vec::new();
        for id in ids {
            let (_, session) = self.session(id).await?;
            if sessions.iter().all(|it| it.approval_token() != session.approval_token()) {
                sessions.push(session);
            }
        }
        self.cases_of(sessions).await
    }

    async fn cases_of(&self, sessions: Vec<Session>) -> Result<Vec<ApprovalRequest>> {
        let read = move |it: &Ledger| {
            sessions.iter().map(|session| ApprovalRequest::of(session.clone(), it)).collect()
        };
        let mut cases: Vec<ApprovalRequest> = self.ask(Lane::Browse, read).await?;
        if let Ok(policy) = self.policy() {
            cases.iter_mut().for_each(|it| it.is_outdated = self.is_outdated(&it.session, &policy));
        }
        Ok(cases)
    }

    fn is_outdated(&self, session: &Session, policy: &Policy) -> bool {
        self.governs(session) && session.is_outdated(policy)
    }

    /// Casts one vote on all of `ids` or, if it fails or is dropped, on none. A payment that does not take it does not stop the others.
    pub async fn vote_on_all(
        &self,
        ids: &[SessionId],
        by: &Actor,
        ballot: Ballot,
    ) -> Result<Vec<Vote>> {
        let mut payments = Vec::new();
        for id in ids {
            let (_, session) = self.session(id).await?;
            let policy = self.policy_of(&session).await;
            payments.push((session.id, policy));
        }
        let by = by.clone();
        self.ask(Lane::Write, move |ledger| ledger.vote_on_all(&payments, &by, &ballot)).await
    }

    /// How many approvals are asked for. A batch or a series asks for one.
    pub async fn count_approvals(&self) -> Result<u32> {
        self.ask(Lane::Browse, Ledger::count_approvals).await
    }

    /// One payment, with its batch or series, whether or not it still waits.
    pub async fn case(&self, id: &SessionId) -> Result<ApprovalRequest> {
        let (_, session) = self.session(id).await?;
        let mut case = self.cases_of(vec![session]).await?.swap_remove(0);
        if !case.members.is_empty() && is_waiting(&case.session) {
            // A cluster that is down must not keep anyone from deciding.
            let held = Deadline::after(TIME_FOR_BALANCES).bound(self.holdings()).await.ok();
            let needed = funds_needed(case.members.iter().map(|(it, _)| it));
            case.shortfall = held.map(|held| shortfall(&needed, &held));
        }
        Ok(case)
    }

    /// The payments that wait for approval, oldest first. One stands for each batch or series.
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

fn is_waiting(session: &Session) -> bool {
    session.state.status() == Status::PendingApproval
}

fn longest_waiting(limit: u32) -> Filter {
    let mut filter = Filter::newest(limit);
    (filter.status, filter.oldest_first) = (Some(Status::PendingApproval), true);
    filter.one_per_parent = true;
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
