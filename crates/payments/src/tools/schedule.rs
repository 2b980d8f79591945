//! When a payment is to be made: at once, after approval, at a time, or again and again.

use std::time::Duration;

use errors_core::ValidationError;
use ledger::Repeat;
use policy::{Calendar, Period, Timestamp};
use serde::Deserialize;
use serde_json::json;

use super::arguments::Arguments;

/// A time a little behind the clock means now. One further back is a mistake in the date.
const SLACK: Duration = Duration::from_mins(5);
const HORIZON: Duration = Duration::from_hours(24 * 366);
const MOST_INSTALMENTS: u32 = 400;
const MOST_YEARS: u32 = 5;

impl Arguments {
    pub(super) fn asks_approval(&self) -> bool {
        self.text("settlement_constraint") == Some("defer_until_approval")
    }

    /// A time with no constraint is a schedule, since nothing else can be meant.
    pub(super) fn execute_at(&self) -> Result<Option<Timestamp>, ValidationError> {
        let problem = |why| self.problem("execute_at", why);
        match (self.text("settlement_constraint"), self.text("execute_at")) {
            (Some("scheduled"), None) => Err(problem("required for a scheduled payment")),
            (Some("immediate"), Some(_)) => {
                Err(problem("must be left out of an immediate payment"))
            }
            (_, at) => (at.map(str::parse::<Timestamp>).transpose())
                .map_err(|why| self.problem("execute_at", why)),
        }
    }

    pub(super) fn repeat(&self) -> Result<Option<Repeat>, ValidationError> {
        let repeat = &self.config()["repeat"];
        if repeat.is_null() || *repeat == json!({}) {
            return Ok(None);
        }
        let problem = |why| self.problem("repeat", why);
        let every = Period::deserialize(&repeat["every"]);
        let every = every.map_err(|_| problem("must have `every`: day, week or month"))?;
        let until =
            repeat["until"].as_str().ok_or_else(|| problem("must have `until`, its last day"))?;
        if self.text("execute_at").is_none() {
            return Err(problem("needs `execute_at`, the time of the first payment"));
        }
        Ok(Some(Repeat::new(every, until.trim())))
    }

    /// When each instalment is due, if the first is at `first`.
    pub(super) fn instalments(
        &self,
        first: Timestamp,
        Repeat { every, until, .. }: &Repeat,
        calendar: &Calendar,
    ) -> Result<Vec<Timestamp>, ValidationError> {
        let problem = |why: &str| self.problem("repeat", why);
        let end = calendar.day(until).map(|day| day.end.minus(Duration::from_millis(1)));
        let last = end.or_else(|| until.parse().ok());
        let last = last.ok_or_else(|| {
            problem("must have as `until` a day such as `2027-12-31`, or an RFC 3339 time")
        })?;
        let times = (0..=MOST_INSTALMENTS).map_while(|count| calendar.after(first, count, *every));
        let times = Vec::from_iter(times.take_while(|at| *at <= last));
        match times.len() {
            0 => Err(problem("must not end before `execute_at`")),
            count
                if count > MOST_INSTALMENTS as usize || last > first.plus(HORIZON * MOST_YEARS) =>
            {
                Err(problem(&format!(
                    "must end within {MOST_INSTALMENTS} payments and {MOST_YEARS} years"
                )))
            }
            _ => Ok(times),
        }
    }

    /// Only for a new session: a repeat may come long after its time.
    pub(super) fn check_ahead(&self, at: Timestamp, now: Timestamp) -> Result<(), ValidationError> {
        let problem = match at {
            _ if at < now.minus(SLACK) => "must not be in the past",
            _ if at > now.plus(HORIZON) => "must be within a year",
            _ => return Ok(()),
        };
        Err(self.problem("execute_at", format!("{problem}, and it is now {now}")))
    }
}
