//! What is left of each limit.

use crate::limit::Limit;
use crate::scope::Each;
use crate::{Amount, Budget, Policy, Tally, Timestamp, Usage};

/// How much of one limit is left.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Standing {
    /// The limit's name, as a refusal would give it.
    pub name: String,
    /// What it covers, in words: `in 24 hours for each agent`.
    pub window: String,
    /// The agent, recipient, host or tool whose budget this is, if it is the fullest of several.
    pub fullest: Option<String>,
    /// False for a limit on each payment by itself, which adds nothing up.
    pub has_window: bool,
    /// Whether a payment that would pass it waits for approval, and is not refused.
    pub asks_approval: bool,
    /// Its maximum.
    pub limit: Amount,
    /// Paid inside its window.
    pub spent: Amount,
    /// Set aside for payments that have not ended.
    pub held: Amount,
    /// The most that a payment could add now.
    pub remaining: Amount,
}

impl Policy {
    /// What is left at `now` of each limit that can apply to `agent`, or with `None` of all, in
    /// the file's order and with the fee budget last.
    ///
    /// Of a limit that has a budget for each recipient, host or tool, the fullest is given.
    pub fn standings<U: Usage>(
        &self,
        agent: Option<&str>,
        usage: &mut U,
        now: Timestamp,
    ) -> Result<Vec<Standing>, U::Error> {
        let agent = agent.map(str::to_owned);
        let limits = self.limits.iter().chain(self.is_written.then_some(&self.fees));
        let limits = limits.filter(|it| agent.as_ref().is_none_or(|name| it.scope.is_about(name)));
        let standings = limits.map(|limit| {
            let group = agent.clone().filter(|_| limit.scope.each == Some(Each::Agent));
            let budget = limit.budget(group, now);
            let tally = budget.as_ref().map(|budget| budget.used(usage)).transpose()?;
            let of_several = budget.filter(|it| it.group.is_none() && limit.scope.each.is_some());
            let fullest = of_several.map(|it| usage.fullest_group(&it)).transpose()?.flatten();
            Ok(Standing { fullest, ..Standing::new(limit, tally.unwrap_or_default()) })
        });
        standings.collect()
    }

    /// What each limit with a window asks of the past at `now`, with the limit's name.
    pub fn budgets(&self, now: Timestamp) -> impl Iterator<Item = (&str, Budget)> {
        let limits = self.limits.iter().chain([&self.fees]);
        limits.filter_map(move |limit| Some((limit.name.as_str(), limit.budget(None, now)?)))
    }

    /// The amounts above which a payment waits for approval, in the file's order.
    pub fn approval_thresholds(&self) -> impl Iterator<Item = &Amount> {
        self.tiers.iter().map(|tier| &tier.above)
    }
}

impl Standing {
    pub(crate) fn new(limit: &Limit, tally: Tally) -> Self {
        let max = &limit.max;
        Self {
            name: limit.name.clone(),
            window: limit.in_words(),
            fullest: None,
            has_window: limit.budget(None, Timestamp::from_millis(0)).is_some(),
            asks_approval: limit.is_soft,
            limit: max.clone(),
            spent: max.with_units(tally.spent),
            held: max.with_units(tally.held),
            remaining: max.with_units(u128::from(max.units()).saturating_sub(tally.used())),
        }
    }
}
