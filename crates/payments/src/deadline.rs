//! How long a call may wait for the outside.

use std::time::Duration;

use errors_core::{Advice, ErrorCode, Result, ToolChainError};
use tokio::time::Instant;
use wallet::Signer;

/// No payment tool takes longer, whatever hangs.
pub(crate) const CALL_TIME: Duration = Duration::from_millis(24_500);
/// What is left of that is for the ledger, and for saying what happened.
const WAITING_TIME: Duration = Duration::from_secs(22);

/// The moment after which a call asks nothing more of the cluster or the signer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline {
    at: Instant,
    allowed: Duration,
}

impl Deadline {
    pub(crate) fn starting_now() -> Self {
        Self::after(WAITING_TIME)
    }

    /// For a call that has `time_limit` in all.
    pub(crate) fn of_call(time_limit: Duration) -> Self {
        Self::after(WAITING_TIME.min(time_limit * 9 / 10))
    }

    pub(crate) fn after(allowed: Duration) -> Self {
        Self { at: Instant::now() + allowed, allowed }
    }

    /// This deadline, or one `time` from now if that is sooner.
    pub(crate) fn within(self, time: Duration) -> Self {
        Self::after(time.min(self.remaining()))
    }

    pub(crate) fn remaining(self) -> Duration {
        self.at.saturating_duration_since(Instant::now())
    }

    /// Whether there will still be time after `pause`.
    pub(crate) fn outlasts(self, pause: Duration) -> bool {
        Instant::now() + pause < self.at
    }

    /// Gives up on `work` at the deadline, so it must be safe to drop at any point.
    pub(crate) async fn bound<T>(self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let answer = tokio::time::timeout_at(self.at, work).await;
        answer.unwrap_or_else(|_| Err(timed_out("the cluster or the signer", self.allowed)))
    }

    /// The same for `work` that waits for nothing slow but `signer`.
    pub(crate) async fn bound_signer<T>(
        self,
        signer: &dyn Signer,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let late = "it did not answer in the call's time";
        let answer = tokio::time::timeout_at(self.at, work).await;
        answer.unwrap_or_else(|_| Err(wallet::signature_failed(signer.service(), late, true)))
    }
}

pub(crate) fn timed_out(waited_for: &str, after: Duration) -> ToolChainError {
    let message = format!("There was no answer from {waited_for} in {} s", after.as_secs());
    ToolChainError::new(ErrorCode::Timeout, message)
        .with_detail("timeout_ms", u64::try_from(after.as_millis()).unwrap_or(u64::MAX))
        .with_advice(Advice::REPEAT)
}
