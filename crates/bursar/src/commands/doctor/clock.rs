//! The clock that the ledger goes by, against the ledger's time and this machine's.

use std::time::Duration;

use ledger::{Clock, SystemClock};
use payments::Operator;
use policy::Timestamp;
use serde_json::json;

use super::{Finding, Verdict};
use crate::advice::Commands;
use crate::elapsed::span;

pub(super) const CLOCK: &str = "clock";
/// A clock that keeps itself in time is off by less than this.
const SLACK: Duration = Duration::from_secs(5);

struct Readings {
    /// The latest that the ledger has seen, since its time never runs backwards.
    ledger: Timestamp,
    clock: Timestamp,
    /// This machine's, just before and just after, so that a slow answer is not taken for skew.
    here: [Timestamp; 2],
}

pub(super) async fn check(
    operator: &Operator,
    is_on_postgres: bool,
    commands: &Commands,
) -> Finding {
    let read = async {
        let ledger = operator.owner_and_time().await?.map(|(_, time)| time);
        let before = SystemClock.now();
        let clock = operator.clock_time().await?.unwrap_or(before);
        Ok(Readings { ledger: ledger.unwrap_or(clock), clock, here: [before, SystemClock.now()] })
    };
    match read.await {
        Ok(readings) => {
            let finding = judge(&readings, is_on_postgres)
                .with_details(json!({"ledger_time": readings.ledger}));
            match finding.verdict {
                Verdict::Failure => finding.with_commands([commands.line("ledger repair-clock")]),
                _ => finding,
            }
        }
        Err(error) => Finding::failed(CLOCK, &error),
    }
}

fn judge(
    &Readings { ledger, clock, here: [before, after] }: &Readings,
    is_on_postgres: bool,
) -> Finding {
    let (it, whose) = match is_on_postgres {
        true => ("The database's", "the database server's"),
        false => ("It", "this machine's"),
    };
    let (lag, skew) = (lead(ledger, clock), lead(before, clock).max(lead(clock, after)));
    if lag > SLACK {
        let summary = format!("{it} is {} behind the ledger's time, {ledger}", span(lag));
        Finding::new(Verdict::Failure, CLOCK, summary).with_fix(format!(
            "Set {whose} clock right. Until it passes that time, no spending leaves a limit's \
             window and no session expires. If the clock is right now and once ran fast:"
        ))
    } else if is_on_postgres && skew > SLACK {
        let side = if clock > after { "ahead of" } else { "behind" };
        let summary = format!("{it} is {} {side} this machine's", span(skew));
        Finding::new(Verdict::Warning, CLOCK, summary).with_fix(
            "Set right whichever is wrong. Limits, schedules and expiry go by the database's clock.",
        )
    } else {
        Finding::new(Verdict::Ok, CLOCK, format!("{it} is not behind the ledger's time"))
    }
}

/// How far `one` is ahead of `other`, if it is.
fn lead(one: Timestamp, other: Timestamp) -> Duration {
    Duration::from_millis(one.millis().saturating_sub(other.millis()).try_into().unwrap_or(0))
}

#[cfg(test)]
mod tests;
