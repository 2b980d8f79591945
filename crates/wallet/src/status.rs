//! What a node says about a signature.

use errors_core::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use solana_client::rpc_request::{MAX_GET_SIGNATURE_STATUSES_QUERY_ITEMS, RpcRequest};
use solana_client::rpc_response::Response;
use solana_sdk::signature::Signature;

use crate::rpc::{Fault, Node};
use crate::{Cluster, Commitment, Fate, execution};

/// How far the block that holds a transaction has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// One node has run it, and the cluster may yet drop it.
    Processed,
    /// A supermajority has voted for it.
    Confirmed,
    /// It can no longer be rolled back.
    Finalized,
}

impl Level {
    /// The name that Solana's RPC uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Processed => "processed",
            Self::Confirmed => "confirmed",
            Self::Finalized => "finalized",
        }
    }
}

/// A transaction that is in a block.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// Its id on the cluster.
    pub transaction: Signature,
    /// How far its block has come.
    pub level: Level,
    /// The blocks voted on since. Nodes stop counting once it is finalized.
    pub confirmations: Option<u64>,
    /// The slot of its block.
    pub slot: u64,
    /// Why it failed, if it did.
    pub error: Option<String>,
}

impl Status {
    /// What this means for a payment that settles at `commitment`.
    pub fn fate(&self, commitment: Commitment) -> Fate {
        let settles_at = match commitment {
            Commitment::Confirmed => Level::Confirmed,
            Commitment::Finalized => Level::Finalized,
        };
        let Self { slot, transaction, .. } = *self;
        match &self.error {
            None if self.level >= settles_at => Fate::Settled { slot, transaction },
            // Until a failure is finalized, the same bytes can still succeed on another fork.
            Some(reason) if self.level == Level::Finalized => {
                Fate::Failed { slot, transaction, reason: reason.clone() }
            }
            _ => Fate::Seen(self.clone()),
        }
    }
}

/// The client's own type refuses a whole batch over one error that it does not know.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WireStatus {
    slot: u64,
    confirmations: Option<u64>,
    err: Value,
    confirmation_status: Option<Level>,
}

impl WireStatus {
    /// `at_least` is the level that the request implies, for a node that names none.
    pub(crate) fn of(self, transaction: Signature, at_least: Level) -> Status {
        Status {
            transaction,
            level: self.confirmation_status.unwrap_or(at_least),
            confirmations: self.confirmations,
            slot: self.slot,
            error: (!self.err.is_null()).then(|| execution::reason_from_json(&self.err)),
        }
    }
}

pub(crate) struct Statuses {
    /// One for each signature asked about.
    pub(crate) statuses: Vec<Option<Status>>,
    /// The node had reached at least this slot when it gave each of them.
    pub(crate) slot: u64,
}

impl Cluster {
    /// Looks up any signatures, in one request for each 256.
    ///
    /// `None` proves nothing, since the node may be behind. For proof, see [`Cluster::fates`].
    pub async fn statuses(&self, signatures: &[Signature]) -> Result<Vec<Option<Status>>> {
        if signatures.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.ask(|node| statuses_on(node, signatures)).await?.statuses)
    }
}

pub(crate) async fn statuses_on(node: &Node, signatures: &[Signature]) -> Result<Statuses, Fault> {
    let mut all = Statuses { statuses: Vec::with_capacity(signatures.len()), slot: u64::MAX };
    for batch in signatures.chunks(MAX_GET_SIGNATURE_STATUSES_QUERY_ITEMS) {
        let ids: Vec<String> = batch.iter().map(Signature::to_string).collect();
        let params = json!([ids, {"searchTransactionHistory": true}]);
        let reply: Response<Vec<Option<WireStatus>>> =
            node.client.send(RpcRequest::GetSignatureStatuses, params).await?;
        if reply.value.len() != batch.len() {
            return Err(Fault::Malformed);
        }
        all.slot = all.slot.min(reply.context.slot);
        let statuses = reply.value.into_iter().zip(batch);
        all.statuses.extend(statuses.map(|(it, id)| it.map(|it| it.of(*id, Level::Processed))));
    }
    Ok(all)
}
