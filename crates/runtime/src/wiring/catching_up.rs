//! Adds up new budgets ahead of the first payment that meets them, which would else wait for
//! that. It also takes an edit to the other servers.

use std::sync::Arc;
use std::time::Duration;

use errors_core::{ErrorCode, Result};
use ledger::Lane;
use payments::{Operator, Resources};
use policy::Policy;
use tokio::time::sleep;

use super::resources::LazyResources;

/// A client that has just started the server is waiting for its list of tools, which needs no policy.
const HANDSHAKE_TIME: Duration = Duration::from_millis(20);
const PAUSE: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(30);

/// Catches up at the start, and then whenever the policy changes. Never completes.
pub(crate) async fn keep_catching_up(resources: Arc<LazyResources>, operator: Operator) {
    let mut done: Option<Arc<Policy>> = None;
    let mut ticks = resilience::ticks(PAUSE);
    sleep(HANDSHAKE_TIME).await;
    loop {
        if let Ok(policy) = resources.policy()
            && !done.as_ref().is_some_and(|done| Arc::ptr_eq(done, &policy))
        {
            match catch_up(&resources, &operator, Arc::clone(&policy)).await {
                Ok(is_done) => done = is_done.then_some(policy),
                Err(error) if error.code == ErrorCode::ConfigValidationError => {
                    tracing::warn!("not paying: {}; see `bursar doctor`", error.message);
                    done = Some(policy);
                }
                // No warning: the calls and the reconciler already say what is wrong.
                Err(error) => {
                    tracing::debug!(code = %error.code, "the budgets were not added up");
                    sleep(PAUSE_AFTER_FAULT).await;
                }
            }
        }
        ticks.tick().await;
    }
}

/// False if it is to be tried again.
async fn catch_up(
    resources: &LazyResources,
    operator: &Operator,
    policy: Arc<Policy>,
) -> Result<bool> {
    // A ledger that is started later has no past to add up, but may have other servers.
    let Some(ledger) = resources.existing_ledger().await? else {
        return Ok(resources.server().is_none());
    };
    operator.share_policy().await?;
    let asked = Arc::clone(&policy);
    if ledger.run(Lane::Read, move |ledger| ledger.is_far_behind(&asked)).await? {
        tracing::info!("adding up past payments for a new budget");
        ledger.run(Lane::Browse, move |ledger| ledger.standings(&policy, None)).await?;
        tracing::info!("the budgets are up to date");
    }
    Ok(true)
}
