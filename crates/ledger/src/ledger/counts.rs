//! Figures for monitoring, at a cost that does not grow with the ledger.

use std::cmp::Reverse;
use std::time::Duration;

use policy::Timestamp;

use crate::database::Access;
use crate::{Ledger, LedgerError, Session, Status};

const HOUR_MILLIS: i64 = 60 * 60 * 1000;
/// How long the counts of errors are kept.
const KEPT_HOURS: i64 = 30 * 24;

/// The ledger's payments in figures, which name none of them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PaymentCounts {
    /// How many payments have each status. Every status is listed.
    pub by_status: Vec<(Status, u64)>,
    /// The longest that a payment has been [under way](Ledger::under_way), since it opened, fell
    /// due or was approved.
    pub longest_under_way: Option<Duration>,
    /// How many signed payments the cluster cannot decide.
    pub in_doubt: u64,
    /// Whether all agents are frozen.
    pub is_frozen: bool,
    /// How many agents have a freeze of their own.
    pub frozen_agents: u64,
}

/// That of a ledger with no payments.
impl Default for PaymentCounts {
    fn default() -> Self {
        Self {
            by_status: Status::ALL.iter().map(|status| (*status, 0)).collect(),
            longest_under_way: None,
            in_doubt: 0,
            is_frozen: false,
            frozen_agents: 0,
        }
    }
}

impl Ledger {
    /// As [`Self::check_writable`], with no audit record, for a check that is made all day.
    pub fn touch(&self) -> Result<(), LedgerError> {
        self.write(|_| Ok(()))
    }

    /// Counts the payments. It reads only those that are under way.
    pub fn payment_counts(&self) -> Result<PaymentCounts, LedgerError> {
        self.view_current(Access::Read, |view| {
            let (tables, now) = (view.tables(), view.now()?);
            let counts = tables.status_counts()?;
            let count_of = |status: Status| {
                let found = counts.iter().find(|(name, _)| name == status.as_str());
                (status, found.map_or(0, |(_, total)| unsigned(*total)))
            };
            let (under_way, freezes) = (tables.sessions_under_way(now)?, tables.freezes()?);
            let earliest = under_way.iter().map(Session::under_way_since).min();
            Ok(PaymentCounts {
                by_status: Status::ALL.iter().copied().map(count_of).collect(),
                longest_under_way: earliest
                    .map(|since| Duration::from_millis(unsigned(now.millis() - since.millis()))),
                in_doubt: under_way.iter().filter(|it| it.state.doubt().is_some()).count() as u64,
                is_frozen: freezes.iter().any(|freeze| freeze.agent.is_none()),
                frozen_agents: freezes.iter().filter(|it| it.agent.is_some()).count() as u64,
            })
        })
    }

    /// Adds failed calls, by code, to this hour's counts, and forgets those older than 30 days.
    pub fn count_errors(&self, counts: &[(&str, u32)]) -> Result<(), LedgerError> {
        self.write(|tx| {
            let hour = hour_of(tx.now);
            for (code, count) in counts {
                tx.tables.add_errors(hour, code, *count)?;
            }
            let oldest = Timestamp::from_millis(hour.millis() - KEPT_HOURS * HOUR_MILLIS);
            tx.tables.forget_errors_before(oldest)
        })
    }

    /// How many calls failed with each code since the hour of `since` began, the commonest first.
    pub fn error_counts(&self, since: Timestamp) -> Result<Vec<(String, u64)>, LedgerError> {
        let counts = self.read(|tables| tables.errors_from(hour_of(since)))?;
        let mut counts = Vec::from_iter(counts.into_iter().map(|(code, n)| (code, unsigned(n))));
        counts.sort_by_cached_key(|(code, count)| (Reverse(*count), code.clone()));
        Ok(counts)
    }
}

fn hour_of(time: Timestamp) -> Timestamp {
    Timestamp::from_millis(time.millis().saturating_sub(time.millis().rem_euclid(HOUR_MILLIS)))
}

fn unsigned(number: i64) -> u64 {
    number.try_into().unwrap_or(0)
}
