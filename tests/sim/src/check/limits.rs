//! What left the wallet fits the policy, in every window of the ledger's time.

use anyhow::{Context, Result, ensure};

use super::{Facts, Landed};
use crate::money::Money;
use crate::scenario::Limit;

pub(super) fn no_limit_is_passed(facts: &Facts) -> Result<()> {
    let rules = &facts.world.scenario.rules;
    for &limit in &rules.limits {
        holds(facts, limit, "limit", |landed| {
            let amount = landed.transfer.map(|transfer| transfer.amount);
            amount.filter(|amount| amount.coin == limit.max.coin).map_or(0, |amount| amount.units)
        })?;
    }
    holds(facts, rules.fees, "fee budget", |landed| landed.fee + landed.rent)
}

/// The fullest window ends at a signature, so those are the ones to add up.
fn holds(facts: &Facts, limit: Limit, name: &str, units: impl Fn(&Landed) -> u64) -> Result<()> {
    let signed_at = |landed: &Landed| {
        facts.session(&landed.session)?.signed_at.with_context(|| format!("{landed} is undated"))
    };
    let dates: Vec<_> = facts.landed.iter().map(signed_at).collect::<Result<_>>()?;
    let dated = || facts.landed.iter().zip(dates.iter().copied());
    for (last, end) in dated() {
        let units = limit.window.map_or(units(last), |window| {
            let inside = dated().filter(|&(_, at)| end.minus(window) < at && at <= end);
            inside.map(|(landed, _)| units(landed)).sum()
        });
        let total = Money { units, ..limit.max };
        ensure!(units <= limit.max.units, "the {name} {limit} was passed: {total} with {last}");
    }
    Ok(())
}
