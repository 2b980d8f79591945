//! The limits on how many payments an agent opens.
//!
//! A limit that the operator wrote counts every payment. A default counts a batch or a series as
//! one, since it is there to stop an agent that is in a loop.

use errors_core::{Advice, ErrorCode, ToolChainError};
use policy::{Policy, Quota, Rate};

use crate::Agent;
use crate::error::Result;
use crate::write_tx::WriteTx;

/// The agent's rate limit that `count` more sessions would pass, if any.
pub(super) fn too_many(
    tx: WriteTx,
    agent: &Agent,
    count: u32,
    policy: &Policy,
) -> Result<Option<ToolChainError>> {
    let limits = policy.rate_limits();
    let too_fast = limits.payments.map(|rate| too_fast(tx, agent, count, rate, policy));
    match too_fast.transpose()?.flatten() {
        None => {
            limits.open_sessions.map_or(Ok(None), |it| too_many_open(tx, agent, count, it, policy))
        }
        refusal => Ok(refusal),
    }
}

fn too_fast(
    tx: WriteTx,
    agent: &Agent,
    count: u32,
    rate: Rate,
    policy: &Policy,
) -> Result<Option<ToolChainError>> {
    let (since, count) = (tx.now.minus(rate.window), if rate.line.is_some() { count } else { 1 });
    let Some(room) = rate.count.checked_sub(count) else {
        let error = rate.exceeded("payments", rate.window, policy.path());
        return Ok(Some(never_fits(error, count, rate.count)));
    };
    let mut oldest = tx.tables.nth_opened(agent, room + 1, since)?;
    if oldest.is_some() && rate.line.is_none() {
        oldest = tx.tables.nth_parent_opened(agent, room + 1, since)?;
    }
    Ok(oldest
        .map(|at| rate.exceeded("payments", at.plus(rate.window).since(tx.now), policy.path())))
}

fn too_many_open(
    tx: WriteTx,
    agent: &Agent,
    count: u32,
    Quota { count: most, line, .. }: Quota,
    policy: &Policy,
) -> Result<Option<ToolChainError>> {
    let count = if line.is_some() { count } else { 1 };
    if tx.tables.count_live(agent)?.saturating_add(count) <= most
        || (line.is_none() && tx.tables.count_live_parents(agent)? < most)
    {
        return Ok(None);
    }
    let wait = tx.tables.next_expiry(agent)?.map(|at| at.since(tx.now).as_millis().div_ceil(1000));
    let message = format!("The limit of {most} open payment sessions is reached");
    let error = ToolChainError::new(ErrorCode::RateLimitExceeded, message)
        .with_detail("limit", most)
        .with_detail("window", "at once")
        .with_hint("To make room sooner, authorize or cancel a session that is open.")
        .with_advice(Advice::wait(wait.map_or(1, |it| u64::try_from(it).unwrap_or(u64::MAX))))
        .in_file(policy.path(), line);
    Ok(Some(if count > most { never_fits(error, count, most) } else { error }))
}

fn never_fits(mut error: ToolChainError, count: u32, most: u32) -> ToolChainError {
    error.message =
        format!("The policy's `rate_limits` allow {most} payments, and these are {count}");
    error
        .with_hint("Ask the operator to raise the limit, or pay fewer at once.")
        .with_advice(Advice::STOP)
}
