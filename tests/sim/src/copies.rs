//! A seed whose ledger is restored from a backup, lost, or copied to a second machine.
//!
//! The agents work in rounds. In each they also repeat calls of the rounds before, which the ledger
//! of the moment may never have heard of. The operator recovers it some time after they begin.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use errors_core::ErrorCode;
use futures::future::{join, join_all, join3};
use ledger::{Actor, Ledger};
use tokio::time::sleep;

use crate::agents::{Agent, Call, Order, Tool};
use crate::faults::Fault;
use crate::tally::Outcome;
use crate::world::{Machine, World};
use crate::{check, network, process};

const ROUNDS: u64 = 3;
const ERRANDS_IN_A_ROUND: u64 = 2;
/// By then every transaction has landed or expired, and every node shows that.
const BETWEEN_ROUNDS: Duration = Duration::from_mins(5);

pub(crate) async fn play(world: &Arc<World>) -> Result<()> {
    let (dice, mut idle) = (&world.dice, None);
    for round in 0..ROUNDS {
        let earlier = world.calls.lock().clone();
        let errands = round * ERRANDS_IN_A_ROUND..(round + 1) * ERRANDS_IN_A_ROUND;
        let agents = world.scenario.agents.iter().map(|name| Agent { world, name, machine: None });
        let working = agents.map(|it| join(it.work(errands.clone()), repeat(it, &earlier)));
        let (_, recovered, backup) =
            join3(join_all(working), recover_soon(world), back_up_soon(world)).await;
        recovered?;
        sleep(BETWEEN_ROUNDS).await;
        if round + 1 < ROUNDS {
            let faults = [Fault::LedgerRestored, Fault::LedgerLost, Fault::LedgerCopied];
            idle = replace(world, dice.pick(&faults), backup?, idle)?;
        }
    }
    if let Some(idle) = idle {
        race(world, &idle).await?;
    }
    world.calm_down();
    sleep(BETWEEN_ROUNDS).await;
    network::deliver_everything(world)?;
    recover_soon(world).await?;
    check::across_ledgers(world)
}

/// Puts another ledger in use, and gives the machine that then runs beside it.
fn replace(
    world: &Arc<World>,
    fault: Fault,
    backup: Ledger,
    idle: Option<Arc<Machine>>,
) -> Result<Option<Arc<Machine>>> {
    world.count(fault, "the wallet");
    let old = world.machine.lock().clone();
    let (new, idle) = match (fault, idle) {
        // The agents go back to the first machine, which has been running all along.
        (Fault::LedgerCopied, Some(idle)) => {
            *world.machine.lock() = idle;
            return Ok(Some(old));
        }
        (Fault::LedgerCopied, None) => (Machine::new(backup), Some(old)),
        (_, idle) => {
            old.shutdown.cancel();
            let is_lost = fault == Fault::LedgerLost;
            (
                if is_lost {
                    Machine::empty(backup.owner().clone())?
                } else {
                    Machine::new(backup)
                },
                idle,
            )
        }
    };
    *world.machine.lock() = new;
    process::start(world);
    Ok(idle)
}

async fn back_up_soon(world: &World) -> Result<Ledger> {
    sleep(world.dice.millis(0..=10_000)).await;
    Ok(world.ledger().copy_in_memory()?)
}

async fn repeat(agent: Agent<'_>, earlier: &[Call]) {
    let is_repeatable = |call: &&Call| matches!(call.tool, Tool::Pay | Tool::Fetch);
    let ours = earlier.iter().filter(|call| call.agent == agent.name).filter(is_repeatable);
    for call in Vec::from_iter(ours.filter(|_| agent.world.dice.one_in(2))) {
        agent.pause(3_000).await;
        let order = match call.order.reference {
            Some(_) => Order { key: format!("{}c", call.order.key), ..call.order.clone() },
            None => call.order.clone(),
        };
        agent.call(call.tool.clone(), &Order { execute_at: None, ..order }).await;
    }
}

async fn recover_soon(world: &World) -> Result<()> {
    sleep(world.dice.millis(0..=8_000)).await;
    let machine = world.machine.lock().clone();
    recover(world, &machine).await
}

/// The command meets the faults of its process, and is run until it succeeds.
async fn recover(world: &World, machine: &Arc<Machine>) -> Result<()> {
    // The operator does not remember every agent's name.
    let agents = Vec::from_iter(world.scenario.agents.iter().skip(1).map(ledger::Agent::new));
    for _ in 0..200 {
        let process = world.process_on(machine).await;
        let operator = process.payments.operator();
        let recovering = operator.recover(agents.clone(), false, Actor::new("operator", "sim"));
        match process.life.death.run_until_cancelled(recovering).await {
            Some(Ok(recovery)) => {
                world.note(format_args!("operator recovers {} payments", recovery.payments.len()));
                recovery
                    .payments
                    .iter()
                    .for_each(|_| world.tally.lock().outcome(Outcome::Recovered));
                if recovery.is_current {
                    return Ok(());
                }
            }
            Some(Err(error)) => ensure!(
                error.code != ErrorCode::InternalError && !error.message.contains("inconsistent"),
                "the operator was told: {}",
                error.message
            ),
            None => {}
        }
        sleep(Duration::from_secs(2)).await;
    }
    ensure!(!world.is_calm(), "the ledger could not be recovered");
    Ok(())
}

/// Two ledgers that are both up to date are asked for one transfer at the same moment.
async fn race(world: &Arc<World>, idle: &Arc<Machine>) -> Result<()> {
    recover(world, idle).await?;
    let name = world.scenario.agents.first().map_or("", String::as_str);
    let (one, other) =
        (Agent { world, name, machine: None }, Agent { world, name, machine: Some(idle) });
    let order = Order { execute_at: None, defers: false, ..one.order(ROUNDS * ERRANDS_IN_A_ROUND) };
    join(one.call(Tool::Pay, &order), other.call(Tool::Pay, &order)).await;
    world.tally.lock().outcome(Outcome::Raced);
    Ok(())
}
