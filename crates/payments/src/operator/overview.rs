//! How the wallet stands: its budgets, its spend, and what it pays through.

use errors_core::Result;
use ledger::{DailySpend, Lane, Owner};
use policy::{Asset, Assets, Standing, Timestamp};
use wallet::Health;

use super::Operator;
use crate::deadline::Deadline;

impl Operator {
    /// Whose ledger it is, and the time by it. `None` if there is no ledger yet.
    pub async fn owner_and_time(&self) -> Result<Option<(Owner, Timestamp)>> {
        self.ask(Lane::Read, |ledger| Ok(Some((ledger.owner().clone(), ledger.now()?)))).await
    }

    /// The assets that can be paid.
    pub fn assets(&self) -> &Assets {
        self.payments.resources.assets()
    }

    /// What is left of each limit that has a window. Of one with many budgets, the fullest.
    pub async fn budgets(&self) -> Result<Vec<Standing>> {
        // A cluster that is down must not hide the budgets.
        self.payments.policy.look_up_owners(Deadline::starting_now()).await.ok();
        let policy = self.payments.policy.as_known().policy()?;
        let Some(ledger) = self.ledger().await? else { return Ok(Vec::new()) };
        let mut standings =
            ledger.run(Lane::Browse, move |ledger| ledger.standings(&policy, None)).await?;
        standings.retain(|standing| standing.has_window);
        Ok(standings)
    }

    /// What each agent spent of `asset` on each day that starts at or after `since`.
    pub async fn daily_spend(&self, asset: &Asset, since: Timestamp) -> Result<Vec<DailySpend>> {
        let meter = asset.meter();
        self.ask(Lane::Browse, move |ledger| ledger.daily_spend(meter, since)).await
    }

    /// Asks every endpoint how it is. It takes as long as the slowest.
    pub async fn endpoint_health(&self) -> Result<Vec<Health>> {
        Ok(self.payments.resources.cluster().await?.health().await)
    }

    /// Checks that the signer signs, and gives the name of its service.
    pub async fn check_signer(&self) -> Result<String> {
        let signer = self.payments.resources.signer().await?;
        signer.probe().await?;
        Ok(signer.service().to_owned())
    }
}
