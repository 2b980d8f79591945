//! Putting right what a ledger goes by: its time, and the policy that its servers share.

use std::time::Duration;

use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Actor, ClockLag, Lane, Ledger};
use policy::Timestamp;

use super::Operator;
use crate::async_ledger::AsyncLedger;
use crate::deadline::Deadline;

/// The validators' time is an estimate, which can be minutes off.
const CLUSTER_DRIFT: Duration = Duration::from_mins(10);

impl Operator {
    /// Brings the ledger's time back to the clock's, and says from where. `None` if it is not ahead.
    ///
    /// Spend would leave its windows early if the clock were the one that is wrong, so the cluster
    /// is asked for the time first.
    pub async fn repair_clock(&self, by: Actor) -> Result<Option<ClockLag>> {
        let Some(ledger) = self.ledger().await? else { return Ok(None) };
        let Some(lag) = ledger.run(Lane::Read, Ledger::clock_lag).await? else { return Ok(None) };
        let cluster = self.payments.resources.cluster().await?;
        let seconds = Deadline::starting_now().bound(cluster.unix_time()).await?;
        let theirs = seconds.map(|it| Timestamp::from_millis(it.saturating_mul(1000)));
        if let Some(theirs) = theirs.filter(|it| it.since(lag.clock) > CLUSTER_DRIFT) {
            let message = format!("The clock says {}, and the cluster says {theirs}", lag.clock);
            return Err(ToolChainError::new(ErrorCode::InvalidSessionState, message)
                .with_hint("Nothing was changed. The clock is behind, so set it right first."));
        }
        ledger.run(Lane::Write, move |ledger| ledger.repair_clock(&by)).await
    }

    /// Fails unless this server's policy is the one that all on its ledger enforce, or an edit of
    /// it, which they must then take up.
    pub async fn share_policy(&self) -> Result<()> {
        let policy = self.payments.policy.as_known();
        self.ask(Lane::Write, move |ledger| ledger.share_policy(&policy)).await
    }

    /// Fails as [`Self::share_policy`] would, and changes nothing. False for an edit that is not yet
    /// in force.
    pub async fn check_policy(&self) -> Result<bool> {
        let policy = self.payments.policy.as_known();
        self.ask(Lane::Read, move |ledger| ledger.check_policy(&policy)).await
    }

    /// Makes this server's policy the one that all must have, if they share one.
    pub async fn publish_policy(&self, by: Actor) -> Result<()> {
        let (ledger, _) = AsyncLedger::with_signer(&*self.payments.resources).await?;
        let policy = self.payments.policy.as_known();
        ledger.run(Lane::Write, move |ledger| ledger.publish_policy(&policy, &by)).await
    }
}
