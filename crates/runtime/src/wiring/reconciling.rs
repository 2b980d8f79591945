//! Keeps a reconciler running for as long as the process does.

use std::time::Duration;

use payments::Payments;
use tokio::task::JoinSet;

/// So that a panic which comes back at once does not flood the log.
const RESTART_PAUSE: Duration = Duration::from_secs(5);

/// Never completes, and may be dropped at any point.
pub async fn keep_reconciling(payments: Payments) {
    restart_after_panic(|| {
        let reconciler = payments.reconciler();
        async move { reconciler.run().await }
    })
    .await;
}

async fn restart_after_panic<F: Future<Output = ()> + Send + 'static>(start: impl Fn() -> F) {
    // A set, because it stops its task when it is dropped.
    let mut task = JoinSet::new();
    loop {
        task.spawn(start());
        if !task.join_next().await.is_some_and(|ended| ended.is_err_and(|how| how.is_panic())) {
            return;
        }
        tracing::error!("the reconciler panicked; it starts again in {RESTART_PAUSE:?}");
        tokio::time::sleep(RESTART_PAUSE).await;
    }
}

#[cfg(test)]
mod tests;
