//! A network's endpoints, asked in order of preference.

use std::fmt;
use std::sync::Arc;

use errors_core::Result;
use resilience::BreakerState;
use solana_sdk::hash::Hash;
use solana_sdk::pubkey::Pubkey;

use crate::Commitment;
use crate::rpc::{Node, Patience, Remedy, RequestFailure, Round};
use crate::status_poller::StatusPoller;
use crate::{Endpoint, Network};

/// A Solana cluster, reached through one or more endpoints. Clones share connections, caches and
/// circuit breakers.
///
/// An endpoint that keeps failing rests for some seconds, during which it is asked last. One that
/// is slow to answer does not hold up the next.
#[derive(Clone)]
pub struct Cluster {
    network: Network,
    commitment: Commitment,
    pub(crate) nodes: Arc<[Arc<Node>]>,
    insists_on_first: bool,
    pub(crate) max_price: u64,
    treasury: Option<Pubkey>,
    pub(crate) poller: Arc<StatusPoller>,
}

impl Cluster {
    /// The highest priority price that is offered, unless another is given.
    pub const DEFAULT_MAX_PRIORITY_PRICE: u64 = 50_000;
    /// Takes the endpoints in order of preference. Nothing is contacted until it is needed.
    pub fn new(
        network: Network,
        endpoints: impl IntoIterator<Item = Endpoint>,
        commitment: Commitment,
    ) -> Self {
        let nodes = endpoints.into_iter().map(|it| Arc::new(Node::new(it, network))).collect();
        let (max_price, poller) = (Self::DEFAULT_MAX_PRIORITY_PRICE, Arc::default());
        Self {
            network,
            commitment,
            nodes,
            insists_on_first: false,
            max_price,
            treasury: None,
            poller,
        }
    }

    /// Sets the highest priority price that is offered, in micro-lamports for a compute unit.
    #[must_use]
    pub fn with_max_priority_price(self, max_price: u64) -> Self {
        Self { max_price, ..self }
    }

    /// Has tokens paid from the accounts of `treasury`, under the allowance that it gives the payer.
    #[must_use]
    pub fn with_treasury(self, treasury: Option<Pubkey>) -> Self {
        Self { treasury, ..self }
    }

    /// Whose tokens are paid, if they are not the payer's own.
    pub fn treasury(&self) -> Option<Pubkey> {
        self.treasury
    }

    /// The network that every endpoint must serve.
    pub fn network(&self) -> Network {
        self.network
    }

    /// The hash that tells this cluster from every other, as of some seconds ago at most.
    pub async fn genesis(&self) -> Result<Hash> {
        self.ask(Node::recent_genesis).await
    }

    /// The level at which a transfer is settled.
    pub fn commitment(&self) -> Commitment {
        self.commitment
    }

    /// The endpoints' names, in order of preference.
    pub fn endpoint_names(&self) -> Vec<&str> {
        self.nodes.iter().map(|node| node.via.name.as_str()).collect()
    }

    /// The state of each endpoint's circuit breaker, by name. No endpoint is asked.
    pub fn breakers(&self) -> Vec<(String, BreakerState)> {
        self.nodes.iter().map(|node| (node.via.name.clone(), node.breaker_state())).collect()
    }

    /// The same cluster with the endpoint called `name` tried first even while it rests, if there
    /// is one.
    pub fn preferring(&self, name: &str) -> Option<Self> {
        let position = self.nodes.iter().position(|node| node.via.name == name)?;
        let mut nodes = self.nodes.to_vec();
        nodes[..=position].rotate_right(1);
        Some(Self { nodes: nodes.into(), insists_on_first: true, poller: Arc::default(), ..*self })
    }

    /// For each endpoint, the same cluster through that one alone.
    pub fn each_endpoint(&self) -> Vec<Self> {
        self.nodes.iter().map(|node| self.through(node)).collect()
    }

    pub(crate) fn only(&self, endpoint: &Node) -> Option<Self> {
        self.nodes.iter().find(|node| std::ptr::eq(&***node, endpoint)).map(|it| self.through(it))
    }

    fn through(&self, node: &Arc<Node>) -> Self {
        let nodes = Arc::new([Arc::clone(node)]);
        Self { nodes, insists_on_first: true, poller: Arc::default(), ..*self }
    }

    /// Puts `question` to one node after another, until one answers or no other could.
    ///
    /// A question may take several requests. They all go to one node, so that they agree. It must
    /// be safe to put to two nodes at once, and to drop half-way.
    pub(crate) async fn ask<'a, T, F>(&'a self, question: impl Fn(&'a Node) -> F) -> Result<T>
    where
        F: Future<Output = Result<T, RequestFailure>>,
    {
        let checked = |node| if_right_network(node, question(node));
        let mut round = self.round();
        while let Some((node, outcome)) = round.next(Patience::Full, &checked).await {
            match outcome {
                Ok(answer) => return Ok(answer),
                Err(fault) if fault.remedy() == Remedy::GiveUp => return Err(node.error(fault)),
                Err(_) => {}
            }
        }
        Err(round.unanswered())
    }

    /// Puts `question` to every node at once, and gives the answers in order of preference. Once
    /// there is one, the others have a second to come. Fails if there is none.
    pub(crate) async fn ask_all<'a, T, F>(
        &'a self,
        question: impl Fn(&'a Node) -> F,
    ) -> Result<Vec<T>>
    where
        F: Future<Output = Result<T, RequestFailure>>,
    {
        self.round().all(|node| if_right_network(node, question(node))).await
    }

    pub(crate) fn round<T, F: Future<Output = Result<T, RequestFailure>>>(&self) -> Round<'_, F> {
        Round::new(&self.nodes, self.insists_on_first)
    }
}

async fn if_right_network<T>(
    node: &Node,
    answer: impl Future<Output = Result<T, RequestFailure>>,
) -> Result<T, RequestFailure> {
    node.recent_genesis().await?;
    answer.await
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("network", &self.network)
            .field("commitment", &self.commitment)
            .field("endpoints", &self.endpoint_names())
            .finish()
    }
}
