//! The operator, who freezes payments and edits the policy while the agents work.
//!
//! Commands go through any running process, so they meet its crashes and failed writes.

mod approvers;
mod record;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use errors_core::ErrorCode;
use ledger::{Actor, Agent};
use policy::Policy;
use tokio::time::sleep;

pub(crate) use self::approvers::approve_the_rest;
pub(crate) use self::record::{Record, Signing};
use crate::faults::Fault;
use crate::money::Coin;
use crate::rules::Rules;
use crate::world::World;

/// A session with less left than this may expire before a reconciler has found a working endpoint.
const TIME_TO_SIGN: Duration = Duration::from_secs(15);

pub(crate) fn start(world: &Arc<World>) {
    world.spawn(freeze_now_and_then(world.clone()));
    world.spawn(edit_now_and_then(world.clone()));
    world.spawn(approvers::attend(world.clone()));
}

/// Removes all that could rightly stop a payment, and notes which ones are then waiting.
pub(crate) async fn clear_the_way(world: &World) -> Result<()> {
    world.any_process().await;
    let freezes = world.scenario.agents.iter().cloned().map(Some).chain([None]);
    for agent in freezes {
        unfreeze(world, agent).await?;
    }
    let rules = world.record.lock().decisions.rules.without_refusals();
    save(world, rules)?;

    let soon = world.any_process().await.life.ledger_time()?.plus(TIME_TO_SIGN);
    let sessions = world.sessions()?.into_iter();
    let waiting = sessions.filter(|it| it.state.is_unsigned() && soon < it.expires_at);
    world.record.lock().cleared = waiting.map(|session| session.id).collect();
    Ok(())
}

async fn freeze_now_and_then(world: Arc<World>) -> Result<()> {
    while !world.is_calm() {
        sleep(world.dice.millis(1..=4_000)).await;
        let agent = match world.first_of(&[Fault::FreezeAll, Fault::FreezeOne], "operator") {
            Some(Fault::FreezeAll) => None,
            Some(_) => Some(world.dice.pick(&world.scenario.agents)),
            None => continue,
        };
        world.spawn(freeze_for_a_while(world.clone(), agent));
    }
    Ok(())
}

async fn freeze_for_a_while(world: Arc<World>, agent: Option<String>) -> Result<()> {
    let operator = world.any_process().await.payments.operator();
    if world.is_calm() {
        return Ok(());
    }
    if is_confirmed(operator.freeze(agent.as_deref().map(Agent::new), actor("operator")).await)? {
        world.note(format_args!("operator freezes {}", agent.as_deref().unwrap_or("all")));
        world.record.lock().decisions.freezes.insert(agent.clone());
    }
    sleep(world.dice.millis(1..=world.dice.pick(&[500, 5_000, 30_000]))).await;
    unfreeze(&world, agent).await
}

async fn unfreeze(world: &World, agent: Option<String>) -> Result<()> {
    loop {
        let operator = world.any_process().await.payments.operator();
        if world.record.lock().decisions.freezes.remove(&agent) {
            world.note(format_args!("operator unfreezes {}", agent.as_deref().unwrap_or("all")));
        }
        let reply = operator.unfreeze(agent.as_deref().map(Agent::new), actor("operator")).await;
        if is_confirmed(reply)? {
            return Ok(());
        }
        sleep(Duration::from_secs(1)).await;
    }
}

fn is_confirmed(reply: errors_core::Result<bool>) -> Result<bool> {
    let Err(error) = reply else { return Ok(true) };
    ensure!(error.code == ErrorCode::StorageError, "the operator was told: {}", error.message);
    Ok(false)
}

async fn edit_now_and_then(world: Arc<World>) -> Result<()> {
    use Fault::{PolicyBroken, PolicyLoosened, PolicyTightened, TierAdded};
    let dice = &world.dice;
    while !world.is_calm() {
        sleep(dice.millis(1..=4_000)).await;
        let rules = world.record.lock().decisions.rules.clone();
        let edits = [PolicyTightened, PolicyLoosened, TierAdded, PolicyBroken];
        match world.first_of(&edits, "operator") {
            Some(PolicyTightened) => save(&world, rules.scaled(dice.pick(&Coin::ALL), 60))?,
            Some(PolicyLoosened) => save(&world, rules.scaled(dice.pick(&Coin::ALL), 170))?,
            Some(TierAdded) => save(&world, rules.with_another_tier(dice))?,
            Some(_) => {
                *world.policy.lock() = None;
                world.record.lock().decisions.is_broken = true;
                sleep(dice.millis(1..=dice.pick(&[500, 5_000, 20_000]))).await;
                let rules = Rules::clone(&world.record.lock().decisions.rules);
                save(&world, rules)?;
            }
            None => {}
        }
    }
    Ok(())
}

fn save(world: &World, rules: Rules) -> Result<()> {
    world.note(format_args!("operator saves the policy:\n{rules}"));
    let text = rules.to_string();
    *world.policy.lock() = Some(Arc::new(Policy::parse("policy.yaml", &text, &world.assets)?));
    let decisions = &mut world.record.lock().decisions;
    (decisions.rules, decisions.is_broken) = (Arc::new(rules), false);
    Ok(())
}

fn actor(name: &str) -> Actor {
    Actor::new(name, "sim")
}
