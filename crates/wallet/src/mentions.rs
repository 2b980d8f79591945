//! Paging through the transactions that mention an address, for an audit.

use errors_core::Result;
use serde::Deserialize;
use serde_json::json;
use solana_client::rpc_request::RpcRequest;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;

use crate::Cluster;
use crate::rpc::{Node, RequestFailure};

/// A page of the transactions that mention an address, newest first.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mentions {
    /// Empty once the node has no more.
    pub page: Vec<Mention>,
    /// The oldest slot that the node keeps.
    pub first_slot: u64,
}

/// A transaction that mentions an address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mention {
    /// Its id.
    pub signature: Signature,
    /// The slot of its block.
    pub slot: u64,
    /// The time of its block in Unix seconds, if the node has it.
    pub time: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireMention {
    signature: String,
    slot: u64,
    block_time: Option<i64>,
}

impl Cluster {
    /// The transactions that mention `address` and are older than `before`.
    pub async fn mentions(&self, address: Pubkey, before: Option<Signature>) -> Result<Mentions> {
        self.ask(|node| mentions_on(node, address, before)).await
    }
}

async fn mentions_on(
    node: &Node,
    address: Pubkey,
    before: Option<Signature>,
) -> Result<Mentions, RequestFailure> {
    let config = json!({"commitment": "confirmed", "before": before.map(|it| it.to_string())});
    let params = json!([address.to_string(), config]);
    let page: Vec<WireMention> =
        node.client.send(RpcRequest::GetSignaturesForAddress, params).await?;
    let page = page.into_iter().map(|WireMention { signature, slot, block_time }| {
        // A node that ignores the cursor would be asked for the same page for ever.
        let signature = signature.parse().ok().filter(|&it| Some(it) != before);
        Ok(Mention {
            signature: signature.ok_or(RequestFailure::Malformed)?,
            slot,
            time: block_time,
        })
    });
    let page = page.collect::<Result<_, RequestFailure>>()?;
    Ok(Mentions { page, first_slot: node.client.get_first_available_block().await? })
}
