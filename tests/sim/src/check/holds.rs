//! Once the faults stop, nothing stays held that the cluster can decide.

use anyhow::{Context, Result, bail, ensure};
use ledger::{Actor, Ruling, Session};

use super::{Facts, books};
use crate::world::World;

/// A session that is still held, and that the reconcilers should be able to end.
pub(crate) fn unfinished(world: &World) -> Result<Option<Session>> {
    let is_beyond_every_node = |session: &Session| {
        let signed_in = session.state.attempt().map_or(u64::MAX, |attempt| attempt.slot);
        session.state.doubt().is_some() && world.nodes.iter().all(|node| node.horizon() > signed_in)
    };
    Ok(world.sessions()?.into_iter().find(|it| it.state.is_live() && !is_beyond_every_node(it)))
}

pub(super) fn every_payment_has_ended(facts: &Facts) -> Result<()> {
    match unfinished(facts.world)? {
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
        let ruling = Ruling::new(paid, Actor::new("operator", "sim"), "an archive says so");
        operator.resolve(id, ruling).await.with_context(|| format!("{id} cannot be resolved"))?;
    }
    for standing in books::standings(world)? {
        ensure!(standing.held.units() == 0, "{} is held for no payment", standing.held);
    }
    Ok(())
}
