//! Past payments as a plain list.

use std::collections::BTreeMap;
use std::convert::Infallible;

use crate::{Address, Budget, Request, Tally, Timestamp, Usage};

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

    fn tallies(&self, budget: &Budget) -> BTreeMap<String, Tally> {
        let mut groups: BTreeMap<String, Tally> = BTreeMap::new();
        for (_, group, units) in self.spend_in(budget) {
            groups.entry(group).or_default().spent += units;
        }
        for held in &self.held {
            if let Some(group) = budget.group_of(&held.subject) {
                groups.entry(group).or_default().held += u128::from(held.units_on(budget.meter));
            }
        }
        groups
    }

    fn spend_in<'a>(
        &'a self,
        budget: &'a Budget,
    ) -> impl Iterator<Item = (Timestamp, String, u128)> + 'a {
        self.spent.iter().filter(|(at, _)| *at >= budget.since).filter_map(|(at, paid)| {
            Some((*at, budget.group_of(&paid.subject)?, paid.units_on(budget.meter).into()))
        })
    }
}

impl Usage for History {
    type Error = Infallible;

    fn tally(&mut self, budget: &Budget) -> Result<Tally, Infallible> {
        let mut groups = self.tallies(budget);
        Ok(match &budget.group {
            Some(group) => groups.remove(group).unwrap_or_default(),
            None => Tally::fullest(groups.into_values()),
        })
    }

    fn fullest_group(&mut self, budget: &Budget) -> Result<Option<String>, Infallible> {
        Ok(Tally::fullest_group(self.tallies(budget)))
    }

    fn reaches(&mut self, budget: &Budget, units: u128) -> Result<Option<Timestamp>, Infallible> {
        let mut total = 0;
        let mut ours = self.spend_in(budget).filter(|(_, it, _)| Some(it) == budget.group.as_ref());
        Ok(ours.find_map(|(at, _, spent)| {
            total += spent;
            (total >= units).then_some(at)
        }))
    }

    fn has_paid(&mut self, payee: Address) -> Result<bool, Infallible> {
        let mut paid = self.spent.iter().filter(|(_, paid)| paid.amount.units() > 0);
        Ok(paid.any(|(_, paid)| paid.subject.payee == Some(payee)))
    }
}
