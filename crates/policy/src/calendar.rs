//! Days and months on the clocks of a policy's time zone.

use std::ops::Range;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, ToSpan, Zoned};
use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// A stretch of the calendar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Period {
    /// A day, which daylight saving may shorten or lengthen.
    Day,
    /// Seven days. A limit's week starts on Monday.
    Week,
    /// A month.
    Month,
}

/// The calendar of one time zone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Calendar(pub(crate) TimeZone);

impl Period {
    pub(crate) const ALL: [Self; 3] = [Self::Day, Self::Week, Self::Month];

    /// As it is written: `month`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
        }
    }

    pub(crate) fn length(self) -> Span {
        match self {
            Self::Day => 1.day(),
            Self::Week => 1.week(),
            Self::Month => 1.month(),
        }
    }
}

/// That of UTC.
impl Default for Calendar {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl Calendar {
    /// The zone's IANA name.
    pub fn zone(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    /// The day that is written as `2027-01-31`.
    pub fn day(&self, text: &str) -> Option<Range<Timestamp>> {
        self.period(Date::strptime("%Y-%m-%d", text.trim()).ok()?, Period::Day)
    }

    /// When each of the last `count` days began, oldest first. The last is the day of `now`.
    pub fn last_days(&self, now: Timestamp, count: usize) -> Vec<Timestamp> {
        let days =
            std::iter::successors(self.zoned(now).map(|it| it.date()), |day| day.yesterday().ok());
        let mut starts = Vec::from_iter(
            days.take(count).filter_map(|day| Some(self.period(day, Period::Day)?.start)),
        );
        starts.reverse();
        starts
    }

    /// The month that is written as `2027-01`.
    pub fn month(&self, text: &str) -> Option<Range<Timestamp>> {
        self.period(Date::strptime("%Y-%m-%d", format!("{}-01", text.trim())).ok()?, Period::Month)
    }

    /// `at` on this zone's clocks, as `strftime` would write it.
    pub fn format(&self, at: Timestamp, format: &str) -> String {
        let text = self.zoned(at).and_then(|at| jiff::fmt::strtime::format(format, &at).ok());
        text.unwrap_or_else(|| at.to_string())
    }

    /// The same time of day, `count` periods after `start`. A month that is too short for its day
    /// gives its last.
    pub fn after(&self, start: Timestamp, count: u32, period: Period) -> Option<Timestamp> {
        let later = period.length().checked_mul(count.into()).ok()?;
        Some(timestamp(&self.zoned(start)?.checked_add(later).ok()?))
    }

    fn period(&self, first: Date, period: Period) -> Option<Range<Timestamp>> {
        let start = |day: Date| day.to_zoned(self.0.clone()).ok().as_ref().map(timestamp);
        Some(start(first)?..start(first.checked_add(period.length()).ok()?)?)
    }

    fn zoned(&self, at: Timestamp) -> Option<Zoned> {
        Some(jiff::Timestamp::from_millisecond(at.millis()).ok()?.to_zoned(self.0.clone()))
    }
}

fn timestamp(at: &Zoned) -> Timestamp {
    Timestamp::from_millis(at.timestamp().as_millisecond())
}

#[cfg(test)]
mod tests;
