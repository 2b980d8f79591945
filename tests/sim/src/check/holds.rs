//! Once the faults stop, nothing stays held that the cluster can decide.

use anyhow::{Context, Result, bail, ensure};
use ledger::{Actor, ManualResolution, Session, State};

use super::{Facts, books};
use crate::world::World;

/// How many sessions the reconcilers can still end, without someone acting or a day passing.
pub(crate) fn backlog(world: &World) -> Result<usize> {
    Ok(unfinished(world)?.iter().filter(|session| !awaits_someone(world, session)).count())
}

fn awaits_someone(world: &World, session: &Session) -> bool {
    match session.state {
        State::PendingApproval { .. } => world.record.lock().ignores(&session.id),
        State::Ready { authorization }
            if authorization.is_none() || !session.terms.kind.runs_unattended() =>
        {
            session.approval.is_some()
        }
        _ => false,
    }
}

/// The sessions that have not ended, but for those that no node can decide.
fn unfinished(world: &World) -> Result<Vec<Session>> {
    let is_beyond_every_node = |session: &Session| {
        let Some(attempt) = session.state.attempt().filter(|_| session.state.doubt().is_some())
        else {
            return false;
        };
        // Sequence accounts decide a transfer, whatever has become of history.
        let Some((_, signed_in)) = attempt.sponsored.as_ref().and_then(|it| it.balance) else {
            return attempt.was_rolled_back;
        };
        let signed_in = signed_in.max(attempt.slot);
        world.nodes.iter().all(|node| node.horizon() > signed_in || node.has_gaps())
    };
    let sessions = world.sessions()?.into_iter();
    Ok(sessions.filter(|it| it.state.is_live() && !is_beyond_every_node(it)).collect())
}

pub(super) fn every_payment_has_ended(facts: &Facts) -> Result<()> {
    match unfinished(facts.world)?.into_iter().min_by_key(|it| awaits_someone(facts.world, it)) {
        Some(Session { id, state, .. }) => bail!("{id} never ended, and is still {state:?}"),
        None => Ok(()),
    }
}

/// The operator sees each payment in doubt, looks it up elsewhere, and says what happened.
pub(super) async fn the_operator_can_end_the_rest(facts: &Facts<'_>) -> Result<()> {
    let world = facts.world;
    for session in facts.sessions.values().filter(|session| session.state.is_live()) {
        let (id, operator) = (&session.id, world.any_process().await.payments.operator());
        let listed = operator.under_way().await?;
        let is_listed = listed.iter().any(|it| it.id == *id && it.state.doubt().is_some());
        ensure!(is_listed, "{id} is held, and the operator is not shown it");
        let paid = facts.transfers().any(|(landed, _)| landed.session == *id);
        let resolution =
            ManualResolution::new(paid, Actor::new("operator", "sim"), "an archive says so");
        operator
            .resolve(id, resolution)
            .await
            .with_context(|| format!("{id} cannot be resolved"))?;
    }
    for standing in books::standings(world)? {
        ensure!(standing.held.units() == 0, "{} is held for no payment", standing.held);
    }
    Ok(())
}
