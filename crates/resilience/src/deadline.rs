//! One limit in time over many attempts.

use std::time::Duration;

use tokio::time::Instant;

/// The moment after which nothing more is started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(Instant);

impl Deadline {
    /// `limit` from now.
    pub fn after(limit: Duration) -> Self {
        Self(Instant::now() + limit)
    }

    /// At `instant`.
    pub fn at(instant: impl Into<Instant>) -> Self {
        Self(instant.into())
    }

    /// The moment itself.
    pub fn instant(self) -> Instant {
        self.0
    }

    /// Whether there will still be time after `pause`.
    pub fn outlasts(self, pause: Duration) -> bool {
        pause < self.remaining()
    }

    /// An earlier deadline that leaves as much time for each of `others` as it gives.
    #[must_use]
    pub fn shared_with(self, others: usize) -> Self {
        let parts = u32::try_from(others).unwrap_or(u32::MAX).saturating_add(1);
        if parts == 1 { self } else { self.min(Self::after(self.remaining() / parts)) }
    }

    fn remaining(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }
}
