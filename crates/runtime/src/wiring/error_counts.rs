//! Carries this server's counts of failed calls to the ledger, where any console can read them.

use std::time::Duration;

use payments::Payments;

const INTERVAL: Duration = Duration::from_secs(5);
/// A ledger that hangs must not keep a server from stopping.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(2);

/// Never completes.
pub(crate) async fn keep_saving_error_counts(payments: Payments) {
    let mut ticks = resilience::ticks(INTERVAL);
    loop {
        ticks.tick().await;
        save(&payments).await;
    }
}

pub async fn save_last_error_counts(payments: &Payments) {
    tokio::time::timeout(PATIENCE_AT_EXIT, save(payments)).await.ok();
}

async fn save(payments: &Payments) {
    // No warning: the calls and the reconciler already say what is wrong with the ledger.
    if let Err(error) = payments.save_error_counts().await {
        tracing::debug!(code = %error.code, "the counts of errors were not saved");
    }
}
