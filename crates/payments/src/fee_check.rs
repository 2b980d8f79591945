//! Whether the cluster has just charged the very fee that was worked out for a transaction.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

/// The cluster's rules for fees change only between epochs.
const HOLDS_FOR: Duration = Duration::from_secs(1);

/// Lets payments that settle together share one receipt's word on how fees are reckoned.
#[derive(Default)]
pub(crate) struct FeeCheck(Mutex<Option<Passed>>);

struct Passed {
    at: Instant,
    /// Whether a payment has gone to read the next receipt.
    is_being_renewed: bool,
}

impl FeeCheck {
    pub(crate) fn note(&self, was_as_expected: bool) {
        *self.last() =
            was_as_expected.then(|| Passed { at: Instant::now(), is_being_renewed: false });
    }

    /// Whether a payment that has settled can do without its receipt. When the check lapses, the
    /// first to ask cannot, and for as long again the rest need not follow it.
    pub(crate) fn spares_receipt(&self) -> bool {
        self.last().as_mut().is_some_and(|last| match last.at.elapsed() {
            age if age < HOLDS_FOR => true,
            age => std::mem::replace(&mut last.is_being_renewed, true) && age < 2 * HOLDS_FOR,
        })
    }

    fn last(&self) -> MutexGuard<'_, Option<Passed>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests;
