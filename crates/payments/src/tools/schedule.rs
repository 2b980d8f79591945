//! When a payment is to be made: at once, after approval, or at a time.

use std::time::Duration;

use errors_core::ValidationError;
use policy::Timestamp;

use super::arguments::Arguments;

/// A time a little behind the clock means now. One further back is a mistake in the date.
const SLACK: Duration = Duration::from_mins(5);
const HORIZON: Duration = Duration::from_hours(24 * 366);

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
