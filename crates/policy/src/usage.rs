//! What the evaluator needs to know of the past, and how it asks.

use std::fmt;

use crate::scope::{ANY_GROUP, Each, Scope};
use crate::{Address, Subject, Timestamp};

/// What a limit measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Meter {
    /// SOL paid to recipients.
    Sol,
    /// The token of this mint, paid to recipients.
    Token(Address),
    /// Network fees and account rent. They do not count against limits on SOL.
    Fees,
}

/// A name that is the same in every release, so that it can be stored.
impl fmt::Display for Meter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sol => f.write_str("SOL"),
            Self::Token(mint) => mint.fmt(f),
            Self::Fees => f.write_str("fees"),
        }
    }
}

/// One windowed limit's question about the past.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    /// Two budgets with one key count the same payments, so a store can keep running totals
    /// under it.
    pub key: String,
    /// What to add up.
    pub meter: Meter,
    /// Spend dated at or after this counts. Holds count whenever they were taken.
    pub since: Timestamp,
    /// Which of the limit's separate budgets is asked about. `None` asks for the fullest.
    pub group: Option<String>,
    pub(crate) scope: Scope,
}

impl Budget {
    /// The group in which a payment counts, if it counts at all.
    pub fn group_of(&self, subject: &Subject) -> Option<String> {
        self.scope.group(subject).filter(|_| !subject.exceeding.contains(&self.key))
    }

    /// How much of it is used, with the spend that may have been any group's.
    pub(crate) fn used<U: Usage>(&self, usage: &mut U) -> Result<Tally, U::Error> {
        let own = usage.tally(self)?;
        if self.group.is_none() || matches!(self.scope.each, None | Some(Each::Recipient)) {
            return Ok(own);
        }
        let any = usage.tally(&Self { group: Some(ANY_GROUP.to_owned()), ..self.clone() })?;
        Ok(Tally { spent: own.spent.saturating_add(any.spent), ..own })
    }
}

/// How much of a [`Budget`] is used, in the smallest units of its meter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs, reason = "a store that left a new part out would under-count")]
pub struct Tally {
    /// Paid inside the window.
    pub spent: u128,
    /// Set aside for payments that have not ended.
    pub held: u128,
}

impl Tally {
    /// The one with the least room.
    pub fn fullest(tallies: impl IntoIterator<Item = Self>) -> Self {
        tallies.into_iter().max_by_key(|tally| (tally.used(), tally.spent)).unwrap_or_default()
    }

    /// The group that has that one, if any has used some of the budget.
    pub fn fullest_group(tallies: impl IntoIterator<Item = (String, Self)>) -> Option<String> {
        let used = tallies.into_iter().filter(|(_, tally)| tally.used() > 0);
        used.max_by_key(|(_, tally)| (tally.used(), tally.spent)).map(|(group, _)| group)
    }

    pub(crate) fn used(self) -> u128 {
        self.spent.saturating_add(self.held)
    }
}

/// A record of past payments. [`History`](crate::History) is one in memory.
pub trait Usage {
    /// Why the record could not be read. The evaluator then decides nothing.
    type Error;

    /// How much of `budget` is used.
    fn tally(&mut self, budget: &Budget) -> Result<Tally, Self::Error>;

    /// Whose [`tally`](Self::tally) was just given for a budget that names no group. It is only shown.
    fn fullest_group(&mut self, _budget: &Budget) -> Result<Option<String>, Self::Error> {
        Ok(None)
    }

    /// Adding up the budget's spend from the oldest on, the date at which it reaches `units`.
    fn reaches(&mut self, budget: &Budget, units: u128) -> Result<Option<Timestamp>, Self::Error>;

    /// Whether any payment to `payee` has settled.
    fn has_paid(&mut self, payee: Address) -> Result<bool, Self::Error>;
}
