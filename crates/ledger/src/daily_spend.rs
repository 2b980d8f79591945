//! Spend added up by day.

use policy::Timestamp;

use crate::Agent;

const DAY_MILLIS: i64 = 86_400_000;

/// What one agent spent of one asset on one day. A payment counts on the day of its signing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DailySpend {
    /// The start of the day, in UTC.
    pub day: Timestamp,
    /// Who spent it.
    pub agent: Agent,
    /// In the asset's smallest units.
    pub units: u128,
}

impl DailySpend {
    /// The start of the day that `moment` is in.
    pub fn day_of(moment: Timestamp) -> Timestamp {
        Timestamp::from_millis(moment.millis() - moment.millis().rem_euclid(DAY_MILLIS))
    }
}
