//! The entries of the journal, and how far a budget's running totals have followed them.

use policy::{Subject, Tally, Timestamp};

use crate::error::{Result, StoreError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Hold,
    Release,
    Spend,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) seq: i64,
    pub(crate) kind: Kind,
    pub(crate) units: u128,
    pub(crate) at: Timestamp,
    pub(crate) subject: Subject,
}

/// A budget's tallies are of the entries up to `head`, leaving out spend from before `since`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cursor {
    pub(crate) head: i64,
    pub(crate) since: Timestamp,
}

impl Kind {
    pub(crate) const ALL: [Self; 3] = [Self::Hold, Self::Release, Self::Spend];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Hold => "hold",
            Self::Release => "release",
            Self::Spend => "spend",
        }
    }
}

impl Entry {
    pub(crate) fn add_to(&self, tally: &mut Tally) -> Result<()> {
        match self.kind {
            Kind::Hold => tally.held += self.units,
            Kind::Release => tally.held = less(tally.held, self.units)?,
            Kind::Spend => tally.spent += self.units,
        }
        Ok(())
    }

    /// For spend that has left the window.
    pub(crate) fn take_from(&self, tally: &mut Tally) -> Result<()> {
        tally.spent = less(tally.spent, self.units)?;
        Ok(())
    }
}

pub(crate) fn less(total: u128, units: u128) -> Result<u128> {
    total
        .checked_sub(units)
        .ok_or_else(|| StoreError::Inconsistent("a total is below zero".to_owned()))
}

/// An amount as the tables hold it.
pub(crate) fn units(text: &str) -> Result<u128> {
    text.parse().map_err(|_| StoreError::Inconsistent("an amount is not a number".to_owned()))
}
