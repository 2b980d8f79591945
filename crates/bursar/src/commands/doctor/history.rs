//! Whether the ledger has every payment that the wallet has made.

use payments::LedgerBehind;
use runtime::wiring::App;

use super::{Finding, Verdict};
use crate::advice::Commands;

const HISTORY: &str = "history";

/// `None` without a ledger or a sound endpoint, which other checks report.
pub(super) async fn check(app: &App, has_cluster: bool, commands: &Commands) -> Option<Finding> {
    if !has_cluster || !app.has_ledger().await.ok()? {
        return None;
    }
    Some(match app.payments.operator().check_current().await {
        Ok(()) => Finding::new(Verdict::Ok, HISTORY, "The ledger is not behind the cluster"),
        Err(error) if error.extension::<LedgerBehind>().is_some() => {
            Finding::failed(HISTORY, &error).with_commands([commands.line("ledger recover")])
        }
        // No payment is signed until this passes.
        Err(error) if !error.retryable => Finding::failed(HISTORY, &error),
        Err(error) => {
            let summary =
                format!("The ledger could not be compared with the cluster: {}", error.message);
            Finding::new(Verdict::Warning, HISTORY, summary)
        }
    })
}
