//! Everything between a process and the truth.
//!
//! A request crosses a [link] to a [node], which answers from its own view of the [chain]. A
//! transaction goes on from there over the [wire], which may lose it or sit on it. A purchase
//! goes to a [shop], which puts it on the wire when it likes.

mod chain;
mod link;
mod node;
mod plan;
mod shop;
mod wire;

use std::sync::Arc;

use tokio::time::sleep;

pub(crate) use self::chain::Chain;
pub(crate) use self::link::endpoint;
pub(crate) use self::node::Node;
pub(crate) use self::shop::{HOSTS, Market, SHELVES, client, content, item};
pub(crate) use self::wire::{Sighting, Wire, deliver_everything};
use crate::world::World;

pub(crate) fn start(world: &Arc<World>) {
    world.spawn(weather(world.clone()));
}

async fn weather(world: Arc<World>) -> anyhow::Result<()> {
    while !world.is_calm() {
        // So that a node that lags has an old one to give.
        world.chain.latest_blockhash()?;
        sleep(world.dice.millis(1..=6_000)).await;
        world.nodes.iter().for_each(|node| node.suffer(&world));
    }
    Ok(())
}
