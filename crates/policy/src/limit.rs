//! One limit of a policy.

use std::time::Duration;

use crate::{Amount, Budget, Meter, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Limit {
    pub(crate) name: String,
    pub(crate) max: Amount,
    pub(crate) meter: Meter,
    pub(crate) window: Window,
    /// `None` for a default that the file does not spell out.
    pub(crate) line: Option<u32>,
}

/// Which payments a limit adds up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Window {
    /// Each payment by itself.
    Payment,
    /// Those of the last so long. A payment leaves it exactly that long after it was signed.
    Rolling(Duration),
}

impl Limit {
    /// What to ask of the past at `now`. A per-payment limit asks nothing.
    pub(crate) fn budget(&self, now: Timestamp) -> Option<Budget> {
        match self.window {
            Window::Payment => None,
            Window::Rolling(length) => Some(Budget {
                key: format!("{} in {} ms", self.meter, length.as_millis()),
                meter: self.meter,
                since: now.minus(length).plus(Duration::from_millis(1)),
            }),
        }
    }
}

impl Window {
    /// When spend dated `at` stops counting.
    pub(crate) fn forgets(self, at: Timestamp) -> Timestamp {
        match self {
            Self::Payment => at,
            Self::Rolling(length) => at.plus(length),
        }
    }

    /// What a limit with this window is called if the operator gives it no name.
    pub(crate) fn default_name(self) -> &'static str {
        const HOUR: Duration = Duration::from_hours(1);
        match self {
            Self::Payment => "per_payment_limit_exceeded",
            Self::Rolling(HOUR) => "hourly_limit_exceeded",
            Self::Rolling(length) if length == HOUR * 24 => "daily_limit_exceeded",
            Self::Rolling(length) if length == HOUR * 24 * 7 => "weekly_limit_exceeded",
            Self::Rolling(length) if length == HOUR * 24 * 30 => "monthly_limit_exceeded",
            Self::Rolling(_) => "rolling_limit_exceeded",
        }
    }

    /// How a sentence ends after the limit's amount: `in 24 hours`.
    pub(crate) fn in_words(self) -> String {
        match self {
            Self::Payment => "for one payment".to_owned(),
            Self::Rolling(length) => format!("in {}", crate::time::in_words(length)),
        }
    }
}
