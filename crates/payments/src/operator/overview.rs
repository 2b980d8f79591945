//! How the wallet stands: its budgets, its spend, and what it pays through.

use errors_core::Result;
use ledger::{BudgetId, Lane, Owner, Session, Spend, TaskBudget};
use policy::{Asset, Assets, Standing, Timestamp};
use wallet::{Allowance, Health};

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

    /// What each agent has paid of `asset` since `since`, which is the start of a day.
    pub async fn spend(&self, asset: &Asset, since: Timestamp) -> Result<Vec<Spend>> {
        let meter = asset.meter();
        self.ask(Lane::Browse, move |ledger| ledger.spend(meter, since)).await
    }

    /// The latest `limit` payments that have failed since `since` and were not tried again, each with when.
    pub async fn failures(
        &self,
        since: Timestamp,
        limit: u32,
    ) -> Result<Vec<(Session, Timestamp)>> {
        self.ask(Lane::Browse, move |ledger| ledger.failures(since, limit)).await
    }

    /// The newest `limit` of the task budgets that are open and have no parent.
    pub async fn open_task_budgets(&self, limit: u32) -> Result<Vec<TaskBudget>> {
        self.ask(Lane::Browse, move |ledger| ledger.open_budgets(None, limit)).await
    }

    /// The task budget with this id, whichever agent's it is.
    pub async fn task_budget(&self, id: BudgetId) -> Result<Option<TaskBudget>> {
        self.ask(Lane::Read, move |ledger| {
            Ok(ledger.task_budgets(std::slice::from_ref(&id))?.pop())
        })
        .await
    }

    /// The treasury's balance of each token, and what it allows the wallet. Empty if there is none.
    pub async fn allowances(&self) -> Result<Vec<(Asset, Allowance)>> {
        let Some(ledger) = self.ledger().await? else { return Ok(Vec::new()) };
        crate::allowances(&self.payments.resources.cluster().await?, ledger.wallet(), self.assets())
            .await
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
