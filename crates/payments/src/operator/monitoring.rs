//! Figures for dashboards and alerts. None of this starts a ledger.

use errors_core::Result;
use policy::Timestamp;

use super::Operator;

impl Operator {
    /// How many calls failed with each code, the commonest first, on all the servers that share
    /// the ledger. Counts are by the hour, so they start with the hour of `since`, and are kept for
    /// 30 days.
    pub async fn error_counts(&self, since: Timestamp) -> Result<Vec<(String, u64)>> {
        let Some(books) = self.books().await? else { return Ok(Vec::new()) };
        books.run(move |ledger| ledger.error_counts(since)).await
    }
}
