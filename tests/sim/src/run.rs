//! One seed, from the first call to the last check.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use futures::future::join_all;
use sandbox::Executor;
use tokio::time::sleep;

use crate::agents::{ANSWER_TIME, Agent};
use crate::scenario::Length;
use crate::tally::{Outcome, Tally};
use crate::world::World;
use crate::{check, copies, network, operator, process};

/// Once the faults stop, the backlog of payments must shrink this often until there is none.
const TIME_TO_CONVERGE: Duration = Duration::from_mins(5);

/// By then a session that waits for a person, or for its agent, has expired.
const LONGEST_WAIT: Duration = Duration::from_hours(25);

pub(crate) struct Report {
    pub(crate) verdict: Result<()>,
    pub(crate) tally: Tally,
    /// Empty unless it was asked for.
    pub(crate) trace: Vec<String>,
}

pub(crate) fn seed(seed: u64, length: Length, executor: &Executor, is_traced: bool) -> Report {
    // The pauses between retries are drawn from this thread's generator.
    fastrand::seed(seed);
    let run = || {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_time().start_paused(true).build()?.block_on(async {
            let world = Arc::new(World::new(seed, length, executor, is_traced)?);
            let verdict = play(&world).await;
            Ok(report(&world, verdict))
        })
    };
    let report = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err(anyhow!("a panic")));
    report.unwrap_or_else(|error: Error| Report {
        verdict: Err(error),
        tally: Tally::default(),
        trace: Vec::new(),
    })
}

async fn play(world: &Arc<World>) -> Result<()> {
    network::start(world);
    process::start(world);
    if world.scenario.has_copies {
        return copies::play(world).await;
    }
    operator::start(world);
    let agents = world.scenario.agents.iter().map(|name| Agent { world, name, machine: None });
    let errands = || 0..world.dice.roll(3..=6) * world.scenario.length.pick(1, 8);
    join_all(agents.map(|agent| agent.work(errands()))).await;

    world.calm_down();
    process::set_clocks(world, Duration::ZERO)?;
    // A call whose caller left may still be running.
    sleep(ANSWER_TIME).await;
    operator::clear_the_way(world).await?;
    if converges(world).await? {
        process::set_clocks(world, LONGEST_WAIT)?;
        sleep(Duration::from_secs(10)).await;
    }
    network::deliver_everything(world)?;
    check::all(world).await
}

/// Waits for the reconcilers, but not beyond the time that they are allowed.
async fn converges(world: &World) -> Result<bool> {
    let (mut deadline, mut least) = (Duration::MAX, usize::MAX);
    while world.time.now() < deadline {
        operator::approve_the_rest(world).await?;
        match check::backlog(world)? {
            0 => return Ok(true),
            left if left < least => (deadline, least) = (world.time.now() + TIME_TO_CONVERGE, left),
            _ => {}
        }
        sleep(Duration::from_secs(10)).await;
    }
    Ok(false)
}

fn report(world: &World, verdict: Result<()>) -> Report {
    world.note_ledger();
    // They refer to the world, which would otherwise never be freed.
    world.processes.lock().clear();
    let mut tally = mem::take(&mut *world.tally.lock());
    tally.outcome(Outcome::Seed);
    let trace = world.trace.as_ref().map(|trace| mem::take(&mut trace.lock().lines));
    let verdict = world.failure.lock().take().map_or(verdict, Err);
    Report { verdict, tally, trace: trace.unwrap_or_default() }
}

#[cfg(test)]
mod tests;
