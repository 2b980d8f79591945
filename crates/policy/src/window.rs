//! Which payments a limit adds up, by their date.

use std::time::Duration;

use jiff::ToSpan;
use jiff::tz::TimeZone;

use serde_json::Value;

use crate::time::in_words;
use crate::{Period, Timestamp, budget_key};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Window {
    /// Each payment by itself.
    Payment,
    /// Those of the last so long. A payment leaves it exactly that long after it was signed.
    Rolling(Duration),
    /// Those since the period began on the clocks of a time zone.
    Calendar(Period, TimeZone),
    /// All that were ever made.
    Total,
}

const BEGINNING: Timestamp = Timestamp::from_millis(i64::MIN);

impl Window {
    /// The earliest date of spend that counts at `now`. `None` if no spend does.
    pub(crate) fn start(&self, now: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Payment => None,
            Self::Rolling(length) => Some(now.minus(*length).plus(Duration::from_millis(1))),
            // Counting everything is the safe answer for a date that no calendar has.
            Self::Calendar(period, zone) => Some(period.edge(now, zone, 0).unwrap_or(BEGINNING)),
            Self::Total => Some(BEGINNING),
        }
    }

    /// When spend dated `at` stops counting, if it ever does.
    pub(crate) fn forgets(&self, at: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Payment | Self::Total => None,
            Self::Rolling(length) => Some(at.plus(*length)),
            Self::Calendar(period, zone) => period.edge(at, zone, 1),
        }
    }

    /// What a limit with this window is called if the operator gives it no name.
    pub(crate) fn default_name(&self) -> &'static str {
        const HOUR: Duration = Duration::from_hours(1);
        const DAY: Duration = Duration::from_hours(24);
        const WEEK: Duration = Duration::from_hours(24 * 7);
        const MONTH: Duration = Duration::from_hours(24 * 30);
        match *self {
            Self::Payment => "per_payment_limit_exceeded",
            Self::Rolling(HOUR) => "hourly_limit_exceeded",
            Self::Rolling(DAY) | Self::Calendar(Period::Day, _) => "daily_limit_exceeded",
            Self::Rolling(WEEK) | Self::Calendar(Period::Week, _) => "weekly_limit_exceeded",
            Self::Rolling(MONTH) | Self::Calendar(Period::Month, _) => "monthly_limit_exceeded",
            Self::Rolling(_) => "rolling_limit_exceeded",
            Self::Total => "total_limit_exceeded",
        }
    }

    /// Its part of a budget's key.
    pub(crate) fn key(&self) -> Value {
        match self {
            Self::Payment => budget_key::rolling(Duration::ZERO),
            Self::Rolling(length) => budget_key::rolling(*length),
            Self::Calendar(period, zone) => {
                budget_key::calendar(period.as_str(), zone.iana_name().unwrap_or("UTC"))
            }
            Self::Total => Value::Null,
        }
    }

    /// How a sentence goes on after the limit's amount: `in 24 hours`.
    pub(crate) fn in_words(&self) -> String {
        match self {
            Self::Payment => "for one payment".to_owned(),
            Self::Rolling(length) => format!("in {}", in_words(*length)),
            Self::Calendar(period, zone) => {
                format!("in a calendar {} ({})", period.as_str(), zone.iana_name().unwrap_or("UTC"))
            }
            Self::Total => "in total".to_owned(),
        }
    }
}

impl Period {
    /// The start of the period that is `later` periods after the one that holds `at`.
    fn edge(self, at: Timestamp, zone: &TimeZone, later: i64) -> Option<Timestamp> {
        let today = zone.to_datetime(jiff::Timestamp::from_millisecond(at.millis()).ok()?).date();
        let first = match self {
            Self::Day => today,
            Self::Week => today.checked_sub(today.weekday().to_monday_zero_offset().days()).ok()?,
            Self::Month => today.first_of_month(),
        };
        // Where daylight saving skips midnight, this is the first moment that the day does have.
        let start = first.checked_add(self.length() * later).ok()?.to_zoned(zone.clone()).ok()?;
        Some(Timestamp::from_millis(start.timestamp().as_millisecond()))
    }
}

#[cfg(test)]
mod tests;
