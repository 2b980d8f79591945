//! The pace of work that is repeated in the background.

use std::time::Duration;

use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};

/// Ticks once in each `period` from now on. The ticks do not drift, so tasks that start together
/// keep waking the process together, which costs much less than waking it for each.
pub fn ticks(period: Duration) -> Interval {
    let mut ticks = interval_at(Instant::now() + period, period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    ticks
}
