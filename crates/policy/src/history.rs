//! Past payments as a plain list.

use std::convert::Infallible;

use crate::{Budget, Request, Tally, Timestamp, Usage};

/// A [`Usage`] in memory, which reads its whole list for each question.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Oldest first.
    spent: Vec<(Timestamp, Request)>,
    held: Vec<Request>,
}

impl History {
    /// Nothing spent and nothing held.
    pub fn new() -> Self {
        Self::default()
    }

    /// Records that `request` was paid, and when.
    pub fn spend(&mut self, request: Request, at: Timestamp) {
        let place = self.spent.partition_point(|(earlier, _)| *earlier <= at);
        self.spent.insert(place, (at, request));
    }

    /// Records that `request` is under way.
    pub fn hold(&mut self, request: Request) {
        self.held.push(request);
    }

    fn spend_in<'a>(&'a self, budget: &'a Budget) -> impl Iterator<Item = (Timestamp, u128)> + 'a {
        let inside = self.spent.iter().filter(|(at, _)| *at >= budget.since);
        inside.map(|(at, request)| (*at, request.units_on(budget.meter).into()))
    }
}

impl Usage for History {
    type Error = Infallible;

    fn tally(&mut self, budget: &Budget) -> Result<Tally, Infallible> {
        Ok(Tally {
            spent: self.spend_in(budget).map(|(_, units)| units).sum(),
            held: self.held.iter().map(|held| u128::from(held.units_on(budget.meter))).sum(),
        })
    }

    fn reaches(&mut self, budget: &Budget, units: u128) -> Result<Option<Timestamp>, Infallible> {
        let mut total = 0;
        Ok(self.spend_in(budget).find_map(|(at, spent)| {
            total += spent;
            (total >= units).then_some(at)
        }))
    }
}
