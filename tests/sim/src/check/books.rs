//! The ledger says what the cluster says, fees and rent included.

use anyhow::{Result, ensure};
use ledger::State;
use policy::{Policy, Standing};

use super::cluster::sequence_address;
use super::{Facts, Landed};
use crate::money::Coin;
use crate::world::World;

/// Its windows hold a whole seed. The standings follow its order, with the fees last.
const ALL_TIME: &str = "
limits: [{max: 1000 SOL, window: 365d}, {max: 1000000 USDC, window: 365d}]
fees: {max: 1000 SOL, window: 365d}";

pub(super) fn standings(world: &World) -> Result<Vec<Standing>> {
    Ok(world.ledger().standings(&Policy::parse("audit.yaml", ALL_TIME, &world.assets)?, None)?)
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
        let real = facts.bookable().filter(|landed| landed.session == *id).map(|landed| {
            let paid = landed.transfer.map(|transfer| transfer.amount.units);
            entry(landed.signature.as_str(), landed.slot, paid, landed.fee, landed.rent)
        });
        let (mut booked, mut real) = (Vec::from_iter(booked), Vec::from_iter(real));
        // Without history there is no slot, nor any word of who paid the rent. A transaction that
        // a fork has moved to another block keeps the slot in which it was confirmed.
        if facts.lacks_history {
            booked.iter_mut().chain(&mut real).for_each(|entry| (entry.1, entry.4) = (0, 0));
        }
        let status = state.status();
        ensure!(booked == real, "{id} is {status} with {booked:?}, but the cluster has {real:?}");
    }
    Ok(())
}

fn entry(signature: &str, slot: u64, paid: Option<u64>, fee: u64, rent: u64) -> Entry {
    (signature.to_owned(), slot, paid, fee, rent)
}

type Entry = (String, u64, Option<u64>, u64, u64);

/// After recovery, the ledger counts each transfer that any ledger made, and none twice.
pub(super) fn every_transfer_is_booked_once(facts: &Facts) -> Result<()> {
    for (coin, standing) in Coin::ALL.into_iter().zip(standings(facts.world)?) {
        let amounts = facts.transfers().map(|(_, transfer)| transfer.amount);
        let real: u64 = amounts.filter(|amount| amount.coin == coin).map(|it| it.units).sum();
        let spent = standing.spent;
        ensure!(
            spent.units() == real,
            "the journal has {spent} spent, and the cluster {real} units"
        );
    }
    deposits_match_the_cluster(facts)
}

pub(super) fn deposits_match_the_cluster(facts: &Facts) -> Result<()> {
    let chain = &facts.world.chain;
    let booked =
        facts.world.ledger().sequence_accounts(&chain.sandbox.genesis_hash().to_string())?;
    // A payment that is in doubt still has its account, and may have moved the deposit on.
    let mut total = 0;
    for account in &booked {
        let mut seeds = [&account.seed].into_iter().chain(account.taker.iter().map(|it| &it.1));
        let held = |most: u64, seed| {
            Ok::<_, anyhow::Error>(
                most.max(chain.sandbox.balance(&sequence_address(chain, seed)?)?),
            )
        };
        let real = seeds.try_fold(0, held)?;
        let is_right = account.taker.is_some() || real.cast_signed() == account.lamports;
        ensure!(is_right, "the ledger has {account:?}, and the cluster {real} lamports");
        total += real;
    }
    let paid: u64 = facts.landed.iter().map(|landed| landed.deposit).sum();
    ensure!(
        total == paid,
        "the wallet paid {paid} lamports in deposits, and the ledger knows of {total}"
    );
    Ok(())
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
        let real: u64 = facts.bookable().filter(is_booked).map(|it| charges(it)[meter]).sum();
        let is_rent_overbooked = meter == 2 && facts.lacks_history && spent.units() > real;
        ensure!(
            spent.units() == real || is_rent_overbooked,
            "the journal has {spent} spent, and the cluster {real} units"
        );
    }

    let left: u64 = facts.landed.iter().map(charges).map(|[sol, _, cost]| sol + cost).sum();
    let left = left + facts.landed.iter().map(|landed| landed.deposit).sum::<u64>();
    let balance = world.chain.sandbox.balance(&world.chain.wallet)?;
    ensure!(balance + left == world.scenario.lamports, "the wallet's history misses some lamports");
    Ok(())
}
