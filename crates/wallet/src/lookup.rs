//! Reading back what the cluster has of one transaction, for an audit.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use errors_core::Result;
use solana_client::rpc_custom_error::JSON_RPC_SERVER_ERROR_UNSUPPORTED_TRANSACTION_VERSION as TOO_NEW;
use solana_sdk::hash::Hash;
use solana_sdk::signature::Signature;

use crate::rpc::{Node, RequestFailure};
use crate::statuses::search_history;
use crate::{Cluster, Landed};

/// What one node has of a transaction.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "an audit must weigh every case")]
pub enum Lookup {
    /// The whole of it.
    Found(Box<Landed>),
    /// Only that it is in a block.
    #[non_exhaustive]
    Listed {
        /// Whether it ran without an error.
        succeeded: bool,
    },
    /// Nothing, which means something only within the node's reach.
    Absent(Reach),
}

/// The stretch of history that a node can speak for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reach {
    /// The genesis hash of its cluster.
    pub genesis: Hash,
    /// The oldest slot that it keeps.
    pub first_slot: u64,
    /// The newest slot that it has.
    pub last_slot: u64,
}

/// Marks the error of a transaction that no endpoint gave, although each of them answered.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct NotGiven;

impl Cluster {
    /// What the first node that answers has of any transaction.
    pub async fn look_up(&self, signature: Signature) -> Result<Lookup> {
        self.ask(|node| look_up_on(node, signature)).await
    }

    /// A transaction that a node has listed. `None` if it is of a later version than this crate
    /// builds. If no node gives it, the error has [`NotGiven`].
    pub async fn landed(&self, signature: Signature) -> Result<Option<Landed>> {
        let lacking = &AtomicUsize::new(0);
        let landed = self.ask(|node| async move {
            match node.transaction(signature).await {
                Err(RequestFailure::Rpc { code: TOO_NEW, .. }) => Ok(None),
                Ok(Some(record)) => Ok(Landed::read(&record)),
                Err(fault) if !fault.is_refusal() => Err(fault),
                _ => {
                    lacking.fetch_add(1, Relaxed);
                    Err(RequestFailure::NoReceipt)
                }
            }
        });
        landed.await.map_err(|mut error| {
            error.message = format!("Transaction {signature} cannot be read: {}", error.message);
            match lacking.load(Relaxed) == self.nodes.len() {
                true => error.with_extension(NotGiven),
                false => error,
            }
        })
    }
}

async fn look_up_on(node: &Node, signature: Signature) -> Result<Lookup, RequestFailure> {
    if let Some(record) = node.transaction(signature).await? {
        let landed = Landed::read(&record).ok_or(RequestFailure::Malformed)?;
        return Ok(Lookup::Found(Box::new(landed)));
    }
    let seen = search_history(node, &[signature]).await?;
    if let Some(status) = seen.known.get(&signature) {
        return Ok(Lookup::Listed { succeeded: status.error.is_none() });
    }
    // Read afterwards, so that pruning or a reset in between shows.
    let first_slot = node.client.get_first_available_block().await?;
    let genesis = node.checked_genesis().await?;
    Ok(Lookup::Absent(Reach { genesis, first_slot, last_slot: seen.slot }))
}
