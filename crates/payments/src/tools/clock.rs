//! Naming the clock, when a refusal rests on a ledger's time that has run ahead of it.

use errors_core::{Advice, ErrorCode, ToolChainError};
use ledger::{ClockLag, Lane, Ledger};

use crate::async_ledger::AsyncLedger;

const REPAIR: &str = "Waiting will not help. Ask the operator to set the clock right, and then to \
                      run `bursar ledger repair-clock`.";

/// `refusal`, which would lapse with time, and why it does not if the ledger's time stands still.
pub(super) async fn with_cause(
    ledger: &AsyncLedger,
    mut refusal: ToolChainError,
) -> ToolChainError {
    let Ok(Some(lag)) = ledger.run(Lane::Read, Ledger::clock_lag).await else { return refusal };
    refusal.message = format!("{}, and {}", refusal.message, standstill(lag));
    about(lag, refusal)
}

/// For a time that is past only by the ledger.
pub(super) fn unschedulable(lag: ClockLag) -> ToolChainError {
    let message = format!("No payment can be scheduled, because {}", standstill(lag));
    let error = ToolChainError::new(ErrorCode::StorageError, message);
    about(lag, error.with_detail("reason", "the clock is behind the ledger's time"))
}

fn about(lag: ClockLag, error: ToolChainError) -> ToolChainError {
    error
        .with_detail("clock_time", lag.clock.millis())
        .with_detail("ledger_time", lag.ledger.millis())
        .with_hint(REPAIR)
        .with_advice(Advice::STOP)
}

fn standstill(ClockLag { clock, ledger, .. }: ClockLag) -> String {
    format!("the ledger's time stands still at {ledger} while the clock says {clock}")
}
