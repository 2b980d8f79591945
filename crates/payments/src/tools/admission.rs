//! Bounding the payments that one process works on at once.
//!
//! Without a bound, a burst would advance together and run out of time together, with every effect
//! unknown. With one, the first finish, and the last are refused before anything is held or signed.

use errors_core::{Advice, ErrorCode, Result, ToolChainError};

use super::Call;
use crate::payments::PAYMENTS_AT_ONCE;

impl Call {
    /// Waits for a place, for up to half of the call's time, and keeps it until the call ends.
    pub(super) async fn admit(&self) -> Result<()> {
        let waiting = self.place.get_or_try_init(|| self.places.clone().acquire_owned());
        if let Ok(Ok(_)) = tokio::time::timeout(self.deadline.remaining() / 2, waiting).await {
            return Ok(());
        }
        let message = format!("This server is busy with {PAYMENTS_AT_ONCE} other payments");
        Err(ToolChainError::new(ErrorCode::RateLimitExceeded, message)
            .with_detail("limit", PAYMENTS_AT_ONCE)
            .with_detail("window", "at once")
            .with_advice(Advice::wait(1)))
    }
}
