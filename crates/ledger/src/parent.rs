//! What ties a payment to the others of its batch or series.

use policy::{Amount, Period};
use serde::{Deserialize, Serialize};

use crate::ParentId;

/// A payment's place among those that were opened with it. Each is still an ordinary payment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Parent {
    /// The batch or the series.
    pub id: ParentId,
    /// Which row or instalment this is, from 1.
    pub number: u32,
    /// How many payments were opened together.
    pub payments: u32,
    /// What they come to in each asset. Approval rules judge these too.
    pub totals: Vec<Amount>,
}

/// How a scheduled payment recurs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Repeat {
    /// The time between instalments.
    pub every: Period,
    /// The last day or time at which one may be due, as it was written.
    pub until: String,
}

impl Repeat {
    /// Once in each `every`, up to `until`.
    pub fn new(every: Period, until: impl Into<String>) -> Self {
        Self { every, until: until.into() }
    }
}
