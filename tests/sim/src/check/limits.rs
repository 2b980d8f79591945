//! What left the wallet fits the policy that was in force when it was signed, by the ledger's time.

use anyhow::{Result, ensure};

use super::{Facts, Landed};
use crate::money::Money;
use crate::rules::{Each, Limit};

pub(super) fn no_limit_is_passed(facts: &Facts) -> Result<()> {
    for last in &facts.landed {
        let rules = &facts.signing(&last.signature)?.decisions.rules;
        for &limit in rules.limits.iter().filter(|limit| !limit.is_soft) {
            let total = spent(facts, limit, last)?;
            ensure!(total.units <= limit.max.units, "{limit} was passed: {total} with {last}");
        }
        let (budget, cost) = (rules.fees, |landed: &Landed| landed.fee + landed.rent);
        let total = total(facts, budget, last, cost)?;
        ensure!(total.units <= budget.max.units, "fees passed {budget}: {total} with {last}");
    }
    Ok(())
}

/// How much of `limit` was used with `last`. Nothing if `last` did not draw on it, since an edit
/// may leave a limit below what was rightly spent before.
pub(super) fn spent(facts: &Facts, limit: Limit, last: &Landed) -> Result<Money> {
    let units = |landed: &Landed| {
        let amount = landed.transfer.map(|transfer| transfer.amount);
        amount.filter(|amount| amount.coin == limit.max.coin).map_or(0, |amount| amount.units)
    };
    if units(last) == 0 { Ok(limit.max.coin.steps(0)) } else { total(facts, limit, last, units) }
}

/// The fullest window ends at a signature, so those are the ones to add up.
fn total(
    facts: &Facts,
    limit: Limit,
    last: &Landed,
    units: impl Fn(&Landed) -> u64,
) -> Result<Money> {
    let Some(window) = limit.window else { return Ok(Money { units: units(last), ..limit.max }) };
    let agent = |landed: &Landed| facts.key_of(&landed.session).map(|(agent, _)| agent);
    let shares_the_budget = |landed: &&Landed| match limit.each {
        Some(Each::Agent) => agent(landed) == agent(last),
        Some(Each::Host) => last.host.is_some() && landed.host == last.host,
        None => true,
    };
    let (end, mut total) = (facts.signing(&last.signature)?, 0);
    for landed in facts.landed.iter().filter(|it| units(it) > 0).filter(shares_the_budget) {
        let signing = facts.signing(&landed.signature)?;
        if signing.turn <= end.turn && end.at.minus(window) < signing.at {
            total += units(landed);
        }
    }
    Ok(Money { units: total, ..limit.max })
}
