//! Whether the cluster has just charged the very fee that was worked out for a transaction.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

/// The cluster's rules for fees change only between epochs.
const HOLDS_FOR: Duration = Duration::from_secs(1);

/// Lets payments that settle together share one receipt's word on how fees are reckoned.
#[derive(Default)]
pub(crate) struct FeeCheck(Mutex<Option<Instant>>);

impl FeeCheck {
    pub(crate) fn note(&self, was_as_expected: bool) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = was_as_expected.then(Instant::now);
    }

    pub(crate) fn holds(&self) -> bool {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .is_some_and(|at| at.elapsed() < HOLDS_FOR)
    }
}
