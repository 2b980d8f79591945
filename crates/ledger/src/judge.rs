//! Asking the policy about a session, and what each answer makes of it.

use std::time::Duration;

use policy::{Decision, Denial, Needs, Policy};

use crate::error::Result;
use crate::write_tx::WriteTx;
use crate::{Approval, Authorization, Cost, Session, State};

/// A scheduled payment that could not be made for this long after its time is not made at all.
const LATEST_SCHEDULED: Duration = Duration::from_hours(24);

pub(crate) enum Verdict {
    /// It is allowed, or has all the approvals that it needs.
    Clear,
    Wait(Needs),
    /// It would pass a limit that its approvers were not asked about, so they are all asked afresh.
    AskAgain(Needs),
    Deny(Denial),
}

impl WriteTx<'_> {
    /// What `policy` says to `session` now, were it to cost `cost`. `stored` is the session as the
    /// books have it, whose hold is left out.
    pub(crate) fn judge(
        self,
        session: &Session,
        stored: Option<&Session>,
        cost: Cost,
        policy: &Policy,
    ) -> Result<Verdict> {
        let mut past = self.past(stored);
        // Today's spend says nothing of a later day's windows. It is judged again when it is due.
        past.counts_nothing = !session.is_due;
        let signers = session.approval.as_ref().map(Approval::signers).unwrap_or_default();
        let is_news = |limit: &String| {
            let answered = session.approval.as_ref().filter(|it| !it.given.is_empty());
            answered.is_some_and(|it| !it.needs.exceeding.contains(limit))
        };
        Ok(match policy.evaluate(&session.request(cost), &mut past, self.window_end)? {
            Decision::Allow => Verdict::Clear,
            Decision::Approve(needs) if needs.exceeding.iter().any(is_news) => {
                Verdict::AskAgain(needs)
            }
            Decision::Approve(needs) if needs.are_met_by(&signers) => Verdict::Clear,
            Decision::Approve(needs) => Verdict::Wait(needs),
            Decision::Deny(denial) => Verdict::Deny(denial),
        })
    }

    /// `session` as `verdict` leaves it, with a new time to expire. `ttl` is for one that is ready
    /// and needed no approval.
    pub(crate) fn after(self, mut session: Session, verdict: Verdict, ttl: Duration) -> Session {
        // One that was signed before is still wanted.
        let signed = session.state.attempt().map(|_| Authorization { calls: 1, at: self.now });
        let authorization = session.state.authorization().or(signed);
        match (verdict, session.terms.execute_at.filter(|_| !session.is_due)) {
            (Verdict::Deny(denial), _) => session.state = State::Failed { error: denial.into() },
            (Verdict::AskAgain(needs), _) => {
                session.approval = None;
                return self.after(session, Verdict::Wait(needs), ttl);
            }
            (Verdict::Wait(needs), _) => {
                // Only an agent's call signs for a purchase, and this one is about to end.
                let authorization = authorization.filter(|_| !session.is_purchase());
                session.state = State::PendingApproval { authorization };
                session.expires_at = self.now.plus(needs.timeout());
                session.approval.get_or_insert_default().needs = needs;
            }
            (Verdict::Clear, Some(due)) => {
                session.state = State::Scheduled { authorization };
                session.expires_at = due.plus(LATEST_SCHEDULED);
            }
            (Verdict::Clear, None) => {
                let approved = session.approval.as_ref().map(|approval| approval.needs.timeout());
                session.state = State::Ready { authorization };
                session.expires_at = self.now.plus(approved.unwrap_or(ttl));
            }
        }
        session
    }
}
