//! Nothing is signed against the word of the operator's side, and what has its word goes out.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use errors_core::Effect;
use ledger::{Session, SessionId, Status};

use super::{Facts, limits};
use crate::agents::{Call, Order, Tool};
use crate::money::Coin;
use crate::network::Sighting;
use crate::operator::Signing;
use crate::rules::MOST_STEPS;
use crate::tally::Outcome;

/// This is about every transaction that left a process, whether or not it landed.
pub(super) fn nothing_was_signed_while_forbidden(facts: &Facts) -> Result<()> {
    for Sighting { signature, session, .. } in &facts.sightings {
        let Signing { at, decisions, .. } = facts.signing(signature)?;
        let agent = facts.key_of(session).map(|(agent, _)| agent.to_owned());
        let is_frozen = decisions.freezes.contains(&None) || decisions.freezes.contains(&agent);
        let signed = format!("{signature:.8} of {session} was signed");
        ensure!(!is_frozen, "{signed} during a freeze");
        ensure!(!decisions.is_broken, "{signed} under a broken policy");
        ensure!(!decisions.stopped.contains(session), "{signed} after a person had stopped it");
        if let Some(due) = order(facts, session)?.execute_at {
            ensure!(due <= *at, "{signed} {:?} before its time", due.since(*at));
        }
    }
    Ok(())
}

pub(super) fn every_transfer_had_its_approvals(facts: &Facts) -> Result<()> {
    for (landed, transfer) in facts.transfers() {
        let decisions = &facts.signing(&landed.signature)?.decisions;
        let (rules, amount) = (&decisions.rules, transfer.amount);
        let given = decisions.approvals.iter().filter(|(session, _)| *session == landed.session);
        let given = Vec::from_iter(given.map(|&(_, person)| person));
        let need = |outcome, is_met: bool, rule: String| {
            facts.world.tally.lock().outcome(outcome);
            ensure!(is_met, "{landed} paid {amount} against {rule}, approved by {given:?}");
            Ok(())
        };

        let total = total_of_its_batch(facts, &landed.session)?.unwrap_or(amount.units);
        let tiers = rules.tiers.iter().filter(|tier| tier.above.coin == amount.coin);
        for tier in tiers.filter(|tier| tier.above.units < total) {
            let named = given.iter().filter(|person| tier.approvers.contains(person)).count();
            let outcome = if tier.quorum > 1 { Outcome::QuorumMet } else { Outcome::TierMet };
            need(outcome, named >= tier.quorum, tier.to_string())?;
        }
        let has_one = given.iter().any(|person| rules.accepts(person));
        for &limit in rules.limits.iter().filter(|limit| limit.is_soft) {
            if limits::spent(facts, limit, landed)?.units > limit.max.units {
                need(Outcome::SoftLimitPassed, has_one, limit.to_string())?;
            }
        }
        if order(facts, &landed.session)?.defers {
            need(Outcome::DeferralMet, has_one, "defer_until_approval".to_owned())?;
        }
    }
    Ok(())
}

/// What the rows that were opened with `id` come to, in its asset.
fn total_of_its_batch(facts: &Facts, id: &SessionId) -> Result<Option<u64>> {
    let row = facts.session(id)?;
    let is_alike = |it: &&Session| {
        it.batch().map(|it| (&it.id, &it.totals)) == row.batch().map(|it| (&it.id, &it.totals))
            && (it.created_at, it.terms.amount.asset())
                == (row.created_at, row.terms.amount.asset())
    };
    let rows = facts.sessions.values().filter(is_alike);
    let by_number = rows.filter_map(|it| Some((it.batch()?.number, it.terms.amount.units())));
    Ok(row.batch().map(|_| BTreeMap::from_iter(by_number).values().sum()))
}

/// An agent that was told that its payment would go out by itself need not come back. No
/// purchase does that.
pub(super) fn what_was_promised_went_out(facts: &Facts) -> Result<()> {
    let (chain, record) = (&facts.world.chain, &facts.record);
    if chain.sandbox.balance(&chain.wallet)? < Coin::Sol.steps(MOST_STEPS + 2).units {
        return Ok(());
    }
    for session in &record.cleared {
        let calls = || facts.calls.iter().filter(|call| facts.concerns(call, session));
        let is_unwanted = record.ignores(session)
            || facts.session(session)?.state.doubt().is_some()
            || record.opposed.contains(session)
            || calls().any(|call| matches!(call.tool, Tool::Cancel(_)));
        if !is_unwanted && let Some(call) = calls().find(|call| was_promised(call, session)) {
            let is_paid = facts.transfers().any(|(landed, _)| landed.session == *session);
            ensure!(is_paid, "{call} was told that {session} would go out, and it never did");
            facts.world.tally.lock().outcome(Outcome::PromiseKept);
        }
    }
    Ok(())
}

fn was_promised(call: &Call, session: &SessionId) -> bool {
    call.answer.as_ref().is_some_and(|answer| {
        call.order.item.is_none()
            && matches!(answer.status, Some(Status::PendingApproval | Status::Scheduled))
            && (answer.code(), answer.effect) == (None, Effect::Unknown)
            && answer.session.as_ref() == Some(session)
    })
}

/// Calls with one key may differ in their amount, and never in when they want it paid.
pub(super) fn order<'a>(facts: &'a Facts, session: &SessionId) -> Result<&'a Order> {
    let call = facts.calls.iter().find(|call| facts.concerns(call, session));
    Ok(&call.with_context(|| format!("no call is about {session}"))?.order)
}
