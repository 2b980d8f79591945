//! Asking the policy about a session.

use policy::{Decision, Policy};

use crate::error::{Result, StoreError};
use crate::machine::Verdict;
use crate::write_tx::WriteTx;
use crate::{Approval, Cost, Session};

impl WriteTx<'_> {
    /// What `policy` says to `session` now, were it to cost `cost`. `stored` is the session as the
    /// ledger has it, whose hold is left out.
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
        let decision = match policy.evaluate(&session.request(cost), &mut past, self.window_end) {
            Err(StoreError::Behind(_)) => Err(StoreError::Behind(Some(Box::new(policy.clone())))),
            decision => decision,
        };
        Ok(match decision? {
            Decision::Allow => Verdict::Clear,
            Decision::Approve(needs) if needs.exceeding.iter().any(is_news) => {
                Verdict::AskAgain(needs)
            }
            Decision::Approve(needs) if needs.are_met_by(&signers) => Verdict::Clear,
            Decision::Approve(needs) => Verdict::Wait(needs),
            Decision::Deny(denial) => Verdict::Deny(denial),
        })
    }
}
