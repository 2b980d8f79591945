//! Examining every endpoint, for an operator.

use std::time::Duration;

use errors_core::{Result, ToolChainError};
use futures::future::join_all;
use solana_sdk::hash::Hash;
use solana_sdk::signature::Signature;
use tokio::time::Instant;

use crate::rpc::{Node, RequestFailure};
use crate::statuses::search_history;
use crate::{Cluster, Via, listing};

/// How one endpoint is doing.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Health {
    /// The endpoint.
    pub via: Via,
    /// How long its first request took to succeed or fail.
    pub latency: Duration,
    /// What it said, or why it said nothing.
    pub vitals: Result<Vitals>,
}

/// What an endpoint says of itself.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Vitals {
    /// Its genesis hash.
    pub genesis: Hash,
    /// Set if that hash is not the configured network's. Such an endpoint is never used.
    pub wrong_network: Option<ToolChainError>,
    /// Set if it answered `getHealth` with anything but "ok".
    pub unhealthy: Option<ToolChainError>,
    /// Its newest confirmed slot.
    pub slot: u64,
    /// How many slots it is behind the best endpoint with the same genesis hash.
    pub lag: u64,
    /// The slot at which its history starts. A node that will not say cannot prove a purchase dead.
    pub first_available_block: Option<u64>,
    /// Set if it did not search its history for a signature, or list that of an address. Such a
    /// node cannot decide a purchase that has expired, nor show that a ledger is behind.
    pub no_history: Option<ToolChainError>,
}

impl Cluster {
    /// Asks all endpoints at once, resting or not, and lists them in order of preference.
    pub async fn health(&self) -> Vec<Health> {
        let mut all = join_all(self.nodes.iter().map(|node| health_of(node))).await;
        let answered = all.iter().filter_map(|health| health.vitals.as_ref().ok());
        let tips: Vec<_> = answered.map(|vitals| (vitals.genesis, vitals.slot)).collect();
        for vitals in all.iter_mut().filter_map(|health| health.vitals.as_mut().ok()) {
            let peers = tips.iter().filter(|(genesis, _)| *genesis == vitals.genesis);
            vitals.lag = peers.map(|(_, slot)| slot.saturating_sub(vitals.slot)).max().unwrap_or(0);
        }
        all
    }
}

async fn probe_history(node: &Node) -> Result<(), RequestFailure> {
    search_history(node, &[Signature::from([1; 64])]).await?;
    listing::probe(node).await
}

async fn health_of(node: &Node) -> Health {
    let asked_at = Instant::now();
    let genesis = node.read_genesis().await;
    let latency = asked_at.elapsed();
    let vitals = async {
        let genesis = genesis?;
        let client = &node.client;
        let (health, slot, first_block, history) = tokio::join!(
            biased;
            client.get_health(),
            client.get_slot(),
            client.get_first_available_block(),
            probe_history(node),
        );
        Ok::<_, RequestFailure>(Vitals {
            genesis,
            wrong_network: node.check_network(&genesis).err().map(|fault| node.error(fault)),
            unhealthy: health.err().map(|error| node.error(error.into())),
            slot: slot?,
            lag: 0,
            first_available_block: first_block.ok(),
            no_history: history.err().map(|fault| node.error(fault)),
        })
    };
    let vitals = vitals.await.map_err(|fault| node.error(fault));
    Health { via: node.via.clone(), latency, vitals }
}
