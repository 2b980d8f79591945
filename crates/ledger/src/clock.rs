//! Where the ledger gets the time.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use policy::Timestamp;

/// A source of the time. It may jump backwards; the ledger's own time then stands still.
pub trait Clock: Send + Sync {
    /// The time now.
    fn now(&self) -> Timestamp;
}

/// The machine's clock.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::exhaustive_structs, reason = "it has no state, and is written as a value")]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Timestamp::from_millis(0).plus(elapsed)
    }
}

/// A clock that is well behind the ledger's time. It was set back, or it once ran fast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct ClockLag {
    /// What the clock says.
    pub clock: Timestamp,
    /// The latest time that a write has used, at which the ledger's time stands.
    pub ledger: Timestamp,
}

impl ClockLag {
    /// A clock that is being nudged into time catches up by itself.
    const SLACK: Duration = Duration::from_mins(1);

    pub(crate) fn between(clock: Timestamp, ledger: Timestamp) -> Option<Self> {
        (ledger.since(clock) > Self::SLACK).then_some(Self { clock, ledger })
    }
}
