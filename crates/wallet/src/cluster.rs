//! A network's endpoints, asked in order of preference.

use std::fmt;
use std::sync::Arc;

use errors_core::{ErrorCode, Result, ToolChainError};
use serde::{Deserialize, Serialize};

use crate::rpc::{Fault, Node, Remedy};
use crate::{Endpoint, Network};

/// How sure the cluster must be of a transfer before it counts as settled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Commitment {
    /// A supermajority has voted for its block.
    #[default]
    Confirmed,
    /// Its block can no longer be rolled back.
    Finalized,
}

/// A Solana cluster, reached through one or more endpoints. Clones share connections and caches.
#[derive(Clone)]
pub struct Cluster {
    network: Network,
    commitment: Commitment,
    pub(crate) nodes: Arc<[Arc<Node>]>,
}

impl Cluster {
    /// Takes the endpoints in order of preference. Nothing is contacted until it is needed.
    pub fn new(
        network: Network,
        endpoints: impl IntoIterator<Item = Endpoint>,
        commitment: Commitment,
    ) -> Self {
        let nodes = endpoints.into_iter().map(Node::new).map(Arc::new).collect();
        Self { network, commitment, nodes }
    }

    /// The network that every endpoint must serve.
    pub fn network(&self) -> Network {
        self.network
    }

    /// The level at which a transfer is settled.
    pub fn commitment(&self) -> Commitment {
        self.commitment
    }

    /// The endpoints' names, in the order they are tried.
    pub fn endpoint_names(&self) -> Vec<&str> {
        self.nodes.iter().map(|node| node.via.name.as_str()).collect()
    }

    /// The same cluster with the endpoint called `name` tried first, if there is one.
    pub fn preferring(&self, name: &str) -> Option<Self> {
        let position = self.nodes.iter().position(|node| node.via.name == name)?;
        let mut nodes = self.nodes.to_vec();
        nodes[..=position].rotate_right(1);
        Some(Self { nodes: nodes.into(), ..*self })
    }

    /// Puts `question` to each node in turn, until one answers or no other could.
    ///
    /// A question may take several requests. They all go to one node, so that they agree.
    pub(crate) async fn ask<'a, T, F>(&'a self, question: impl Fn(&'a Node) -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let mut faults = Vec::new();
        for node in self.nodes.iter() {
            let fault = match node.check_serves(self.network).await {
                Err(fault) => fault,
                Ok(()) => match question(node).await {
                    Ok(answer) => return Ok(answer),
                    Err(fault) if fault.remedy() == Remedy::GiveUp => return Err(node.error(fault)),
                    Err(fault) => fault,
                },
            };
            faults.push(node.passed_over(fault));
        }
        Err(unanswered(faults))
    }
}

/// The error for a question that no node answered: the first that may pass, or else the first.
pub(crate) fn unanswered(faults: Vec<(&Node, Fault)>) -> ToolChainError {
    let tried: Vec<String> =
        faults.iter().map(|(node, fault)| format!("`{}` {fault}", node.via.name)).collect();
    match faults.into_iter().min_by_key(|(_, fault)| fault.remedy() != Remedy::Retry) {
        Some((node, fault)) if tried.len() > 1 => {
            node.error(fault).with_detail("endpoints_tried", tried)
        }
        Some((node, fault)) => node.error(fault),
        None => {
            ToolChainError::new(ErrorCode::ConfigValidationError, "No RPC endpoint is configured")
                .with_hint("Ask the operator to add one under `rpc`.")
        }
    }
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
