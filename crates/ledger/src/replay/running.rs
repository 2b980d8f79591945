//! Usage under a draft policy, kept as running totals while time moves forward.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::convert::Infallible;

use policy::{Address, Budget, Meter, Policy, Request, Tally, Timestamp, Usage};

#[derive(Default)]
pub(super) struct Running {
    budgets: HashMap<String, Totals>,
    paid: HashSet<Address>,
}

struct Totals {
    budget: Budget,
    groups: HashMap<String, Tally>,
    /// The spend that has yet to leave the window, the oldest on top.
    leaving: BinaryHeap<Reverse<(Timestamp, String, u128)>>,
}

impl Running {
    /// Asking for every standing makes `policy` name each of its budgets before anything counts.
    pub(super) fn under(policy: &Policy) -> Self {
        let mut running = Self::default();
        let Ok(_) = policy.standings(None, &mut running, Timestamp::from_millis(0));
        running
    }

    pub(super) fn hold(&mut self, request: &Request) {
        self.each(request, |totals, group, units| {
            totals.groups.entry(group).or_default().held += units;
        });
    }

    pub(super) fn release(&mut self, request: &Request) {
        self.each(request, |totals, group, units| {
            totals.groups.entry(group).or_default().held -= units;
        });
    }

    pub(super) fn spend(&mut self, request: &Request, at: Timestamp) {
        if request.charges().any(|(meter, units)| meter != Meter::Fees && units > 0) {
            self.paid.extend(request.subject().payee);
        }
        self.each(request, |totals, group, units| {
            totals.groups.entry(group.clone()).or_default().spent += units;
            if totals.budget.since.millis() > i64::MIN {
                totals.leaving.push(Reverse((at, group, units)));
            }
        });
    }

    fn each(&mut self, request: &Request, mut change: impl FnMut(&mut Totals, String, u128)) {
        for totals in self.budgets.values_mut() {
            let units = request.units_on(totals.budget.meter);
            if let Some(group) = totals.budget.group_of(request.subject()).filter(|_| units > 0) {
                change(totals, group, units.into());
            }
        }
    }
}

impl Usage for Running {
    type Error = Infallible;

    fn tally(&mut self, budget: &Budget) -> Result<Tally, Infallible> {
        let totals = self.budgets.entry(budget.key.clone()).or_insert_with(|| Totals {
            budget: budget.clone(),
            groups: HashMap::new(),
            leaving: BinaryHeap::new(),
        });
        while totals.leaving.peek().is_some_and(|Reverse((at, ..))| *at < budget.since)
            && let Some(Reverse((_, group, units))) = totals.leaving.pop()
        {
            totals.groups.entry(group).or_default().spent -= units;
        }
        Ok(match &budget.group {
            Some(group) => totals.groups.get(group).copied().unwrap_or_default(),
            None => Tally::fullest(totals.groups.values().copied()),
        })
    }

    /// A replay does not say when a refused payment would have fitted, which would take a walk
    /// through the window for each.
    fn reaches(&mut self, _: &Budget, _: u128) -> Result<Option<Timestamp>, Infallible> {
        Ok(None)
    }

    fn has_paid(&mut self, payee: Address) -> Result<bool, Infallible> {
        Ok(self.paid.contains(&payee))
    }
}
