//! How long ago something happened, for people.

use std::time::Duration;

use ledger::{Clock, SystemClock};
use policy::Timestamp;

/// How long ago `moment` was by this machine's clock, or zero if it is yet to come.
pub(crate) fn since(moment: Timestamp) -> Duration {
    let millis = SystemClock.now().millis().saturating_sub(moment.millis());
    Duration::from_millis(millis.try_into().unwrap_or(0))
}

/// A length of time, to the nearest whole unit below it.
pub(crate) fn span(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
