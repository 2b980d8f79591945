//! What a node says about a signature.

use std::collections::BTreeMap;

use errors_core::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use solana_client::rpc_request::{MAX_GET_SIGNATURE_STATUSES_QUERY_ITEMS, RpcRequest};
use solana_client::rpc_response::Response;
use solana_sdk::signature::Signature;

use crate::rpc::{Node, RequestFailure, unless_refused};
use crate::{Cluster, Commitment, Sent, TxOutcome, execution};

/// How far the block that holds a transaction has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(clippy::exhaustive_enums, reason = "these are Solana's three levels, in their order")]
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
    pub(crate) fn outcome(&self, commitment: Commitment) -> TxOutcome {
        let settles_at = match commitment {
            Commitment::Confirmed => Level::Confirmed,
            Commitment::Finalized => Level::Finalized,
        };
        let Self { slot, transaction, .. } = *self;
        match &self.error {
            None if self.level >= settles_at => TxOutcome::Settled { slot, transaction },
            // Until a failure is finalized, the same bytes can still succeed on another fork.
            Some(reason) if self.level == Level::Finalized => {
                TxOutcome::Failed { slot, transaction, reason: reason.clone() }
            }
            _ => TxOutcome::Seen(self.clone()),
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
    /// Those that the node knows, by id.
    pub(crate) known: BTreeMap<Signature, Status>,
    /// The node had reached at least this slot when it gave each answer.
    pub(crate) slot: u64,
    /// And at most this one.
    pub(crate) latest_slot: u64,
}

impl Statuses {
    pub(crate) fn of(&self, sent: &Sent) -> Option<&Status> {
        self.known.get(&sent.id()?)
    }
}

impl Cluster {
    /// Looks up any signatures, in one request for each 256.
    ///
    /// `None` proves nothing, since the node may be behind. For proof, see [`Cluster::outcome`].
    pub async fn statuses(&self, signatures: &[Signature]) -> Result<Vec<Option<Status>>> {
        if signatures.is_empty() {
            return Ok(Vec::new());
        }
        let seen = self.ask(|node| statuses_on(node, signatures)).await?;
        Ok(signatures.iter().map(|id| seen.known.get(id).cloned()).collect())
    }
}

/// From the node's status cache and its history.
pub(crate) async fn statuses_on(
    node: &Node,
    signatures: &[Signature],
) -> Result<Statuses, RequestFailure> {
    read(node, signatures, true).await
}

/// The same, but from the cache alone if the node refuses its history. `None` if it refuses both.
pub(crate) async fn recall(
    node: &Node,
    ids: &[Signature],
) -> Result<Option<Statuses>, RequestFailure> {
    match unless_refused(statuses_on(node, ids).await)? {
        None => unless_refused(read(node, ids, false).await),
        seen => Ok(seen),
    }
}

async fn read(
    node: &Node,
    signatures: &[Signature],
    history: bool,
) -> Result<Statuses, RequestFailure> {
    let mut all = Statuses { known: BTreeMap::new(), slot: u64::MAX, latest_slot: 0 };
    for batch in signatures.chunks(MAX_GET_SIGNATURE_STATUSES_QUERY_ITEMS) {
        let ids: Vec<String> = batch.iter().map(Signature::to_string).collect();
        let params = json!([ids, {"searchTransactionHistory": history}]);
        let reply: Response<Vec<Option<WireStatus>>> =
            node.client.send(RpcRequest::GetSignatureStatuses, params).await?;
        if reply.value.len() != batch.len() {
            return Err(RequestFailure::Malformed);
        }
        all.slot = all.slot.min(reply.context.slot);
        all.latest_slot = all.latest_slot.max(reply.context.slot);
        let statuses = reply.value.into_iter().zip(batch);
        all.known
            .extend(statuses.filter_map(|(it, id)| Some((*id, it?.of(*id, Level::Processed)))));
    }
    Ok(all)
}
