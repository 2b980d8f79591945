//! Judging a payment against the limits.

use crate::denial::{Breach, Reason};
use crate::limit::Limit;
use crate::{Amount, Denial, Lamports, Meter, Policy, Tally, Timestamp, Usage};

/// A payment to be judged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    amount: Amount,
    fees: Lamports,
}

/// What the policy says to a [`Request`]. It has no catch-all, so a caller must handle each answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// It fits every limit.
    Allow,
    /// It must not be made.
    Deny(Denial),
}

/// How much of one limit is left.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Standing {
    /// The limit's name, as a refusal would give it.
    pub name: String,
    /// What it covers, in words: `in 24 hours`, `for one payment`.
    pub window: String,
    /// Its maximum.
    pub limit: Amount,
    /// Paid inside its window.
    pub spent: Amount,
    /// Set aside for payments that have not ended.
    pub held: Amount,
    /// The most that a payment could add now.
    pub remaining: Amount,
}

impl Request {
    /// A payment of `amount` that costs no fees.
    pub fn new(amount: Amount) -> Self {
        Self { amount, fees: Lamports(0) }
    }

    /// Sets the most that it can cost in network fees and account rent.
    #[must_use]
    pub fn with_fees(mut self, fees: Lamports) -> Self {
        self.fees = fees;
        self
    }

    /// What it would add to each meter that it touches.
    pub fn charges(&self) -> [(Meter, u64); 2] {
        [(self.amount.asset().meter(), self.amount.units()), (Meter::Fees, self.fees.0)]
    }

    /// What it would add to `meter`.
    pub fn units_on(&self, meter: Meter) -> u64 {
        self.charges().into_iter().find(|&(on, _)| on == meter).map_or(0, |(_, units)| units)
    }
}

impl Policy {
    /// Decides whether `request` may be paid at `now`.
    ///
    /// If `usage` cannot be read, its error is returned and nothing is allowed.
    pub fn evaluate<U: Usage>(
        &self,
        request: &Request,
        usage: &mut U,
        now: Timestamp,
    ) -> Result<Decision, U::Error> {
        let deny = |reason| Ok(Decision::Deny(Denial::new(&self.path, &request.amount, reason)));
        let meter = request.amount.asset().meter();
        let on_amount = || self.limits.iter().filter(|limit| limit.meter == meter);
        if !self.is_written {
            return deny(Reason::NoPolicy);
        }
        if on_amount().next().is_none() {
            return deny(Reason::NoLimit);
        }

        let mut breaches = Vec::new();
        let mut most_now = u128::MAX;
        for limit in on_amount().chain([&self.fees]) {
            let tally = tally(limit, usage, now)?;
            let requested = request.units_on(limit.meter);
            let max = u128::from(limit.max.units());
            if limit.meter == meter {
                most_now = most_now.min(max.saturating_sub(tally.used()));
            }
            let excess = tally.used().saturating_add(requested.into()).saturating_sub(max);
            if excess > 0 {
                let fits_at = match limit.budget(now) {
                    // Only spend leaves a window. A hold stays until its payment ends.
                    Some(budget) if excess <= tally.spent => usage.reaches(&budget, excess)?,
                    _ => None,
                };
                let fits_at = fits_at.map(|at| limit.window.forgets(at));
                breaches.push(Breach { limit: limit.clone(), tally, requested, fits_at });
            }
        }

        // The limit that binds longest is named, so that its `fits_at` is true of them all.
        // Reversed, because of equals the last is chosen and the file's first is wanted.
        match breaches.into_iter().rev().max_by_key(Breach::stubbornness) {
            Some(breach) => deny(Reason::Limit { breach: Box::new(breach), most_now }),
            None => Ok(Decision::Allow),
        }
    }

    /// What is left of every limit at `now`, in the file's order, with the fee budget last.
    pub fn standings<U: Usage>(
        &self,
        usage: &mut U,
        now: Timestamp,
    ) -> Result<Vec<Standing>, U::Error> {
        let limits = self.limits.iter().chain(self.is_written.then_some(&self.fees));
        limits.map(|limit| Ok(Standing::new(limit, tally(limit, usage, now)?))).collect()
    }
}

impl Standing {
    pub(crate) fn new(limit: &Limit, tally: Tally) -> Self {
        let max = &limit.max;
        Self {
            name: limit.name.clone(),
            window: limit.window.in_words(),
            limit: max.clone(),
            spent: max.with_units(tally.spent),
            held: max.with_units(tally.held),
            remaining: max.with_units(u128::from(max.units()).saturating_sub(tally.used())),
        }
    }
}

fn tally<U: Usage>(limit: &Limit, usage: &mut U, now: Timestamp) -> Result<Tally, U::Error> {
    limit.budget(now).map_or(Ok(Tally::default()), |budget| usage.tally(&budget))
}

#[cfg(test)]
mod tests;
