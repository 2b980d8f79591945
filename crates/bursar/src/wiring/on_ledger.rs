//! Calling the ledger, which blocks, from async code.

use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Ledger, LedgerError};

/// Runs `work` off the runtime's threads.
pub(crate) async fn on_ledger<T: Send + 'static>(
    ledger: &Ledger,
    work: impl FnOnce(&Ledger) -> Result<T, LedgerError> + Send + 'static,
) -> Result<T> {
    let ledger = ledger.clone();
    Ok(tokio::task::spawn_blocking(move || work(&ledger)).await.map_err(|error| {
        ToolChainError::new(ErrorCode::InternalError, "Bursar failed while reading its ledger")
            .with_source(error)
    })??)
}
