//! A payment to be judged.

use crate::{Amount, Lamports, Meter, Subject};

/// A payment to be judged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub(crate) amount: Amount,
    pub(crate) fees: Lamports,
    pub(crate) subject: Subject,
    pub(crate) asks_approval: bool,
    pub(crate) totals: Vec<Amount>,
}

impl Request {
    /// A payment of `amount` that costs no fees.
    pub fn new(amount: Amount) -> Self {
        Self {
            amount,
            fees: Lamports(0),
            subject: Subject::default(),
            asks_approval: false,
            totals: Vec::new(),
        }
    }

    /// Sets the most that it can cost in network fees and account rent.
    #[must_use]
    pub fn with_fees(self, fees: Lamports) -> Self {
        Self { fees, ..self }
    }

    /// Says who pays whom, and through which tools.
    #[must_use]
    pub fn about(self, subject: Subject) -> Self {
        Self { subject, ..self }
    }

    /// Makes it wait for approval even if no rule asks.
    #[must_use]
    pub fn asking_approval(self, asks_approval: bool) -> Self {
        Self { asks_approval, ..self }
    }

    /// Makes it one of several payments that come to `totals`, which approval rules judge as well.
    #[must_use]
    pub fn part_of(self, totals: Vec<Amount>) -> Self {
        Self { totals, ..self }
    }

    /// What the recipient gets.
    pub fn amount(&self) -> &Amount {
        &self.amount
    }

    /// Who pays whom.
    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// What it would add to each meter that it touches.
    pub fn charges(&self) -> impl Iterator<Item = (Meter, u64)> + use<> {
        [(self.amount.asset().meter(), self.amount.units()), (Meter::Fees, self.fees.0)].into_iter()
    }

    /// What it would add to `meter`.
    pub fn units_on(&self, meter: Meter) -> u64 {
        self.charges().find(|&(on, _)| on == meter).map_or(0, |(_, units)| units)
    }
}
