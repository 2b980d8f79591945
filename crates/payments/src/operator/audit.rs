//! Reading and checking the audit log, and trying a draft policy on it.

use errors_core::Result;
use ledger::{AuditLine, Inspection, Lane, Replay};
use policy::Policy;

use super::Operator;

impl Operator {
    /// Checks the log's chain, and the books against the log. `kept` is the hash of an earlier
    /// head, which must still be in the chain. `None` if there is no ledger.
    pub async fn inspect(&self, kept: Option<String>) -> Result<Option<Inspection>> {
        let policy = self.payments.resources.policy().ok();
        self.ask(Lane::Browse, move |ledger| {
            ledger.inspect(kept.as_deref(), policy.as_deref()).map(Some)
        })
        .await
    }

    /// Up to `limit` records that follow number `after`, exactly as they were hashed.
    pub async fn audit_lines(&self, after: i64, limit: u32) -> Result<Vec<AuditLine>> {
        self.ask(Lane::Browse, move |ledger| ledger.audit_lines(after, limit)).await
    }

    /// Which of this project's past payments `draft` would have decided differently.
    pub async fn replay(&self, draft: Policy) -> Result<Replay> {
        let resources = &self.payments.resources;
        let origin = resources.server().is_none().then(|| resources.origin().to_owned());
        self.ask(Lane::Browse, move |ledger| ledger.replay(&draft, origin.as_deref())).await
    }
}
