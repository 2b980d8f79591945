//! What was paid, added up for a chart. No limit is judged by it.

use policy::{Meter, Timestamp};

use crate::{Agent, Session};

/// In every time zone, a day begins on a quarter of an hour.
const QUARTER_MILLIS: i64 = 15 * 60 * 1000;

/// What one agent paid of one asset in a quarter of an hour, by when it was seen to be paid.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spend {
    /// The start of that quarter.
    pub at: Timestamp,
    /// Who paid it.
    pub agent: Agent,
    /// In the asset's smallest units.
    pub units: u128,
}

pub(crate) fn quarter_of(moment: Timestamp) -> Timestamp {
    Timestamp::from_millis(moment.millis() - moment.millis().rem_euclid(QUARTER_MILLIS))
}

/// What `session` adds, if it is paid.
pub(crate) fn of(session: &Session) -> Option<(Meter, Spend)> {
    let (at, amount) = (quarter_of(session.paid_at()?), &session.terms.amount);
    Some((
        amount.asset().meter(),
        Spend { at, agent: session.agent.clone(), units: amount.units().into() },
    ))
}
