//! Asking the policy about payments that are held together or not at all.

use std::collections::HashMap;

use policy::{
    Address, Amount, Budget, Decision, Lamports, Policy, Request, Tally, Timestamp, Usage,
};

use crate::Session;
use crate::error::{Result, StoreError};
use crate::usage::LedgerUsage;
use crate::write_tx::WriteTx;

/// The ledger's usage as it would be with some holds released and others taken. It writes no hold.
pub(crate) struct Together<'a> {
    stored: LedgerUsage<'a>,
    window_end: Timestamp,
    released: Vec<Request>,
    held: Vec<Request>,
    /// Whether a denial says when it would fit, which takes a walk through the window.
    dates_denials: bool,
    /// Leaves `held` out.
    is_alone: bool,
    tallies: HashMap<(String, Option<String>), Tally>,
    /// By budget: how many of `held` have been counted, and what that adds to each group.
    shifts: HashMap<String, (usize, HashMap<String, i128>)>,
    paid: HashMap<Address, bool>,
}

impl<'a> Together<'a> {
    /// Without the holds of `stored`, which are about to be judged afresh.
    pub(crate) fn new(tx: WriteTx<'a>, stored: &[Session]) -> Self {
        Self {
            stored: LedgerUsage::new(tx.tables),
            window_end: tx.window_end,
            released: stored.iter().filter_map(Session::hold).collect(),
            held: Vec::new(),
            dates_denials: stored.len() == 1,
            is_alone: false,
            tallies: HashMap::new(),
            shifts: HashMap::new(),
            paid: HashMap::new(),
        }
    }

    /// What `policy` says to `session` after those before it, as if nobody had approved. Unless it
    /// is denied, it counts for those that follow.
    pub(crate) fn add(&mut self, session: &Session, policy: &Policy) -> Result<Decision> {
        let request = Session { approval: None, ..session.clone() }.request(session.cost);
        // Today's spend says nothing of a later day's windows.
        self.stored.counts_nothing = !session.is_due;
        let decision = policy.evaluate(&request, self, self.window_end)?;
        if session.is_due && !matches!(decision, Decision::Deny(_)) {
            self.held.push(request);
        }
        Ok(decision)
    }

    /// What `policy` would say to a new `session` without the others.
    pub(crate) fn alone(&mut self, session: &Session, policy: &Policy) -> Result<Decision> {
        (self.is_alone, self.stored.counts_nothing) = (true, !session.is_due);
        let decision = policy.evaluate(&session.request(session.cost), self, self.window_end);
        self.is_alone = false;
        decision
    }

    fn shift(&mut self, budget: &Budget) -> i128 {
        let add = |groups: &mut HashMap<String, i128>, requests: &[Request], sign: i128| {
            for request in requests {
                if let Some(group) = budget.group_of(request.subject()) {
                    *groups.entry(group).or_default() +=
                        sign * i128::from(request.units_on(budget.meter));
                }
            }
        };
        let (counted, groups) = self.shifts.entry(budget.key.clone()).or_insert_with(|| {
            let mut groups = HashMap::new();
            add(&mut groups, &self.released, -1);
            (0, groups)
        });
        add(groups, self.held.get(*counted..).unwrap_or_default(), 1);
        *counted = self.held.len();
        budget.group.as_ref().and_then(|group| groups.get(group)).copied().unwrap_or(0)
    }
}

impl Usage for Together<'_> {
    type Error = StoreError;

    fn tally(&mut self, budget: &Budget) -> Result<Tally> {
        if self.stored.counts_nothing {
            return Ok(Tally::default());
        }
        let key = (budget.key.clone(), budget.group.clone());
        let stored =
            self.tallies.get(&key).copied().map_or_else(|| self.stored.tally(budget), Ok)?;
        self.tallies.insert(key, stored);
        let shift = if self.is_alone { 0 } else { self.shift(budget) };
        let short = || StoreError::Inconsistent("more is released than is held".to_owned());
        Ok(Tally { held: stored.held.checked_add_signed(shift).ok_or_else(short)?, ..stored })
    }

    fn reaches(&mut self, budget: &Budget, units: u128) -> Result<Option<Timestamp>> {
        if self.dates_denials { self.stored.reaches(budget, units) } else { Ok(None) }
    }

    fn has_paid(&mut self, payee: Address) -> Result<bool> {
        let known = self.paid.get(&payee).copied();
        let has_paid = known.map_or_else(|| self.stored.has_paid(payee), Ok)?;
        Ok(*self.paid.entry(payee).or_insert(has_paid))
    }
}

/// What it takes to pay those of `sessions` that are due, in each asset, with fees and rent in SOL.
pub fn funds_needed<'a>(sessions: impl IntoIterator<Item = &'a Session>) -> Vec<Amount> {
    let (mut amounts, mut created) = (Vec::new(), std::collections::HashSet::new());
    for Session { terms, cost, account, .. } in sessions.into_iter().filter(|it| it.is_due) {
        // Each holds the rent of a new token account, and only the first pays it.
        let rent = if created.insert(*account) { cost.rent } else { Lamports(0) };
        amounts.extend([terms.amount.clone(), cost.fee.saturating_add(rent).into()]);
    }
    Amount::totals(&amounts)
}

/// How much of each of `needed` is not `available`.
pub fn shortfall(needed: &[Amount], available: &[Amount]) -> Vec<Amount> {
    let missing = needed.iter().filter_map(|amount| {
        let held = available.iter().find(|it| it.asset().mint() == amount.asset().mint());
        let units = amount.units().checked_sub(held.map_or(0, Amount::units))?;
        (units > 0).then(|| Amount::new(amount.asset().clone(), units))
    });
    missing.collect()
}
