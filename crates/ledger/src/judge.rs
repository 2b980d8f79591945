//! Asking the policy about a session.

use policy::{Decision, Policy};

use crate::error::Result;
use crate::machine::Verdict;
use crate::usage::LedgerUsage;
use crate::write_tx::WriteTx;
use crate::{Approval, Cost, Session};

impl WriteTx<'_> {
    /// What `policy` says to `session` now, were it to cost `cost`. `stored` is the session as the
    /// ledger has it, whose hold is left out.
    ///
    /// It must come before anything about the session is written: if a budget is far behind, the
    /// write so far is kept and the operation is made again.
    pub(crate) fn judge(
        self,
        session: &Session,
        stored: Option<&Session>,
        cost: Cost,
        policy: &Policy,
    ) -> Result<Verdict> {
        let mut past = LedgerUsage {
            tables: self.tables,
            own_hold: stored.and_then(Session::hold),
            // Today's spend says nothing of a later day's windows. It is judged again when it is due.
            counts_nothing: !session.is_due,
        };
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
}
