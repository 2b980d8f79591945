//! Asking a node about signatures.

use crate::rpc::{Node, RequestFailure};
use crate::status::WireStatus;
use crate::{Cluster, Sent};
use crate::{Level, Status};
use errors_core::Result;
use serde_json::json;
use solana_client::rpc_request::{MAX_GET_SIGNATURE_STATUSES_QUERY_ITEMS, RpcRequest};
use solana_client::rpc_response::Response;
use solana_sdk::signature::Signature;
use std::collections::BTreeMap;

pub(crate) struct Statuses {
    /// Those that the node knows, by id.
    pub(crate) known: BTreeMap<Signature, Status>,
    /// The node had reached at least this slot when it gave each answer.
    pub(crate) slot: u64,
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
        let seen = self.ask(|node| search_history(node, signatures)).await?;
        Ok(signatures.iter().map(|id| seen.known.get(id).cloned()).collect())
    }
}

/// From the node's status cache and its history.
pub(crate) async fn search_history(
    node: &Node,
    signatures: &[Signature],
) -> Result<Statuses, RequestFailure> {
    read(node, signatures, true).await
}

/// From its cache alone, which has the last 300 blocks. Providers charge far more for the rest.
pub(crate) async fn recall(node: &Node, ids: &[Signature]) -> Result<Statuses, RequestFailure> {
    read(node, ids, false).await
}

async fn read(
    node: &Node,
    signatures: &[Signature],
    history: bool,
) -> Result<Statuses, RequestFailure> {
    let mut all = Statuses { known: BTreeMap::new(), slot: u64::MAX };
    for batch in signatures.chunks(MAX_GET_SIGNATURE_STATUSES_QUERY_ITEMS) {
        let ids: Vec<String> = batch.iter().map(Signature::to_string).collect();
        let params = json!([ids, {"searchTransactionHistory": history}]);
        let reply: Response<Vec<Option<WireStatus>>> =
            node.client.send(RpcRequest::GetSignatureStatuses, params).await?;
        if reply.value.len() != batch.len() {
            return Err(RequestFailure::Malformed);
        }
        all.slot = all.slot.min(reply.context.slot);
        let statuses = reply.value.into_iter().zip(batch);
        all.known
            .extend(statuses.filter_map(|(it, id)| Some((*id, it?.of(*id, Level::Processed)))));
    }
    Ok(all)
}
