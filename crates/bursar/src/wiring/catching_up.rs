//! Adds up new budgets ahead of the first payment that meets them, which would else read the whole
//! journal while it holds the ledger's write lock.

use std::sync::Arc;
use std::time::Duration;

use errors_core::Result;
use payments::Resources;
use policy::Policy;
use tokio::time::sleep;

use super::on_ledger;
use super::resources::LazyResources;

const PAUSE: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(30);

/// Catches up at once, and then whenever the policy changes. Never completes.
pub(crate) async fn keep_catching_up(resources: Arc<LazyResources>) {
    let mut done: Option<Arc<Policy>> = None;
    loop {
        if let Ok(policy) = resources.policy()
            && !done.as_ref().is_some_and(|done| Arc::ptr_eq(done, &policy))
        {
            match catch_up(&resources, Arc::clone(&policy)).await {
                Ok(()) => done = Some(policy),
                // No warning: the calls and the reconciler already say what is wrong.
                Err(error) => {
                    tracing::debug!(code = %error.code, "the budgets were not added up");
                    sleep(PAUSE_AFTER_FAULT).await;
                }
            }
        }
        sleep(PAUSE).await;
    }
}

async fn catch_up(resources: &LazyResources, policy: Arc<Policy>) -> Result<()> {
    // A ledger that is started later has no past to add up.
    let Some(ledger) = resources.existing_ledger().await? else { return Ok(()) };
    let asked = Arc::clone(&policy);
    if on_ledger(&ledger, move |ledger| ledger.is_far_behind(&asked)).await? {
        tracing::info!("adding up past payments for a new budget");
        on_ledger(&ledger, move |ledger| ledger.standings_at_leisure(&policy)).await?;
        tracing::info!("the budgets are up to date");
    }
    Ok(())
}
