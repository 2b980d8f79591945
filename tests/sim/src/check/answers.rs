//! No agent was told anything false about its money.

use anyhow::{Context, Result, bail, ensure};
use errors_core::{Effect, ErrorCode};
use ledger::Status;

use super::Facts;
use crate::agents::{Answer, Call, Tool};

pub(super) fn every_answer_was_true(facts: &Facts) -> Result<()> {
    for call in &facts.calls {
        let Some(answer) = &call.answer else { continue };
        (is_sane(facts, call, answer))
            .and_then(|()| status_was_true(facts, call, answer))
            .and_then(|()| effect_was_true(facts, call, answer))
            .with_context(|| format!("{call} was answered `{answer}`"))?;
    }
    Ok(())
}

fn is_sane(facts: &Facts, call: &Call, answer: &Answer) -> Result<()> {
    use ErrorCode::{DuplicatePayment, InternalError, InvalidInput, SessionNotFound};
    match (answer.code(), &answer.session) {
        (Some(InvalidInput), _) if call.is_overdue => {}
        // A row that the policy refuses is a mistake in its batch.
        (Some(InvalidInput), _) if call.tool == Tool::Batch => {}
        // After a fork a sequence account is missing, until the ledger has noticed.
        _ if answer.is_behind => {
            ensure!(facts.sightings.iter().any(|it| it.was_forked), "but the ledger is not behind");
        }
        (Some(InternalError | InvalidInput | SessionNotFound), _) => {
            bail!("no fault explains that")
        }
        (Some(DuplicatePayment), _) | (_, None) => {}
        // Otherwise two payments that were meant to be separate have become one.
        (_, Some(session)) => ensure!(facts.concerns(call, session), "that is another's session"),
    }
    Ok(())
}

fn status_was_true(facts: &Facts, call: &Call, answer: &Answer) -> Result<()> {
    let mut transfers = facts.transfers().map(|(landed, _)| landed);
    let paid = transfers.find(|landed| Some(&landed.session) == answer.session.as_ref());
    match (answer.status, paid) {
        // The cluster said so too. That the fork was noticed shows in the books at the end.
        (Some(Status::Settled), _) if answer.session.iter().any(|it| facts.was_forked(it)) => {}
        (Some(Status::Settled), None) => bail!("but that session has no transfer"),
        (Some(Status::Settled), Some(landed)) => {
            let is_it = answer.signature.as_ref().is_none_or(|given| *given == landed.id);
            ensure!(is_it && facts.had_landed(call, landed), "but the transfer is {landed}");
        }
        (
            Some(Status::Failed | Status::Expired | Status::Cancelled | Status::Rejected),
            Some(landed),
        ) => bail!("but {landed} paid it"),
        _ => {}
    }
    Ok(())
}

fn effect_was_true(facts: &Facts, call: &Call, answer: &Answer) -> Result<()> {
    let mut transfers = facts.transfers().map(|(landed, _)| landed);
    let was_forked =
        facts.sightings.iter().any(|it| it.was_forked && facts.concerns(call, &it.session));
    match (answer.effect, transfers.find(|landed| facts.concerns(call, &landed.session))) {
        (Effect::Applied, _) if was_forked => {}
        (Effect::Applied, paid) => {
            ensure!(paid.is_some_and(|it| facts.had_landed(call, it)), "but nothing had moved");
        }
        (Effect::None, Some(landed)) => {
            let sent_at = facts.sighting(landed)?.at;
            ensure!(call.ended <= sent_at, "but {landed} had been sent, and paid it");
            let was_asked_again = facts.calls.iter().any(|other| {
                !std::ptr::eq(other, call)
                    && other.tool.spends()
                    && facts.concerns(other, &landed.session)
                    && call.began <= other.ended
                    && other.began <= sent_at
            });
            ensure!(was_asked_again, "but {landed} paid it, and no call had asked again");
        }
        _ => {}
    }
    Ok(())
}
