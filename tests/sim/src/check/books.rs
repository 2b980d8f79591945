//! The ledger says what the cluster says, fees and rent included.

use anyhow::{Result, ensure};
use ledger::State;
use policy::{Policy, Standing};

use super::{Facts, Landed};
use crate::money::Coin;
use crate::world::World;

/// Its windows hold a whole seed. The standings follow its order, with the fees last.
const ALL_TIME: &str = "
limits: [{max: 1000 SOL, window: 365d}, {max: 1000000 USDC, window: 365d}]
fees: {max: 1000 SOL, window: 365d}";

pub(super) fn standings(world: &World) -> Result<Vec<Standing>> {
    Ok(world.ledger.standings(&Policy::parse("audit.yaml", ALL_TIME, &world.assets)?, None)?)
}

pub(super) fn sessions_match_the_cluster(facts: &Facts) -> Result<()> {
    for session in facts.sessions.values().filter(|session| !session.state.is_live()) {
        let (id, state) = (&session.id, &session.state);
        let booked = state.attempt().zip(state.landing()).map(|(attempt, landing)| {
            let paid = matches!(state, State::Settled { .. }).then(|| session.terms.amount.units());
            entry(
                attempt.signature.as_str(),
                landing.slot,
                paid,
                landing.cost.fee.0,
                landing.cost.rent.0,
            )
        });
        let real = facts.landed.iter().filter(|landed| landed.session == *id).map(|landed| {
            let paid = landed.transfer.map(|transfer| transfer.amount.units);
            entry(landed.signature.as_str(), landed.slot, paid, landed.fee, landed.rent)
        });
        let (booked, real) = (Vec::from_iter(booked), Vec::from_iter(real));
        let status = state.status();
        ensure!(booked == real, "{id} is {status} with {booked:?}, but the cluster has {real:?}");
    }
    Ok(())
}

fn entry(signature: &str, slot: u64, paid: Option<u64>, fee: u64, rent: u64) -> String {
    format!("{signature:.8} in slot {slot}: amount {}, fee {fee}, rent {rent}", paid.unwrap_or(0))
}

/// The journal's totals are what the limits are checked against.
pub(super) fn totals_match_the_cluster(facts: &Facts) -> Result<()> {
    let world = facts.world;
    let amount = |landed: &Landed, coin| {
        landed.transfer.filter(|it| it.amount.coin == coin).map_or(0, |it| it.amount.units)
    };
    let charges = |it: &Landed| [amount(it, Coin::Sol), amount(it, Coin::Usdc), it.fee + it.rent];
    let is_booked = |it: &&Landed| facts.session(&it.session).is_ok_and(|it| !it.state.is_live());
    for (meter, Standing { spent, .. }) in standings(world)?.iter().enumerate() {
        let real: u64 = facts.landed.iter().filter(is_booked).map(|it| charges(it)[meter]).sum();
        ensure!(
            spent.units() == real,
            "the journal has {spent} spent, and the cluster {real} units"
        );
    }

    let left: u64 = facts.landed.iter().map(charges).map(|[sol, _, cost]| sol + cost).sum();
    let balance = world.chain.sandbox.balance(&world.chain.wallet)?;
    ensure!(balance + left == world.scenario.lamports, "the wallet's history misses some lamports");
    Ok(())
}
