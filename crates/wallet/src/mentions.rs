//! Paging through the transactions that mention an address.

use errors_core::Result;
use serde::Deserialize;
use serde_json::json;
use solana_client::rpc_request::RpcRequest;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;

use crate::rpc::{Node, PAUSES_FOR_LAG, RequestFailure};
use crate::{Cluster, charge_tag};

/// The code with which a node refuses a `minContextSlot`.
const SLOT_NOT_REACHED: i64 = -32016;

/// A transaction that mentions an address.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mention {
    /// Its id.
    pub signature: Signature,
    /// The slot of its block.
    pub slot: u64,
    /// The time of its block in Unix seconds, if the node has it.
    pub time: Option<i64>,
    /// Its memos. Anyone can mention an address, with any memo.
    pub memo: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireMention {
    signature: String,
    slot: u64,
    block_time: Option<i64>,
    memo: Option<String>,
}

impl Cluster {
    /// Up to `limit` transactions that mention `address` and are older than `before`, newest first.
    /// The page is empty once the node has no more.
    pub async fn mentions(
        &self,
        address: Pubkey,
        before: Option<Signature>,
        limit: usize,
    ) -> Result<Vec<Mention>> {
        self.ask_current(|node| mentions_on(node, address, before, limit, None)).await
    }

    /// The newest transactions that mention `payer`'s [`charge_tag`], by a node that has reached `slot`.
    /// One that is a little behind is waited for.
    pub async fn charges(&self, payer: Pubkey, slot: u64, limit: usize) -> Result<Vec<Mention>> {
        self.ask(|node| async move {
            // It may have listed a transaction of `slot` a moment before it counts as having reached that.
            for pause in PAUSES_FOR_LAG {
                match mentions_on(node, charge_tag(&payer), None, limit, Some(slot)).await {
                    Err(RequestFailure::Rpc { code: SLOT_NOT_REACHED, .. }) => {
                        tokio::time::sleep(pause).await
                    }
                    page => return page,
                }
            }
            Err(RequestFailure::Lagging)
        })
        .await
    }

    /// The first such page of every endpoint that answers, each with the cluster to ask for its next.
    /// One endpoint's history may have what another's lacks.
    pub async fn newest_mentions(
        &self,
        address: Pubkey,
        limit: usize,
    ) -> Result<Vec<(Self, Vec<Mention>)>> {
        let pages = self.ask_all(|node| async move {
            Ok((node, mentions_on(node, address, None, limit, None).await?))
        });
        let pages = pages.await?.into_iter();
        Ok(pages.filter_map(|(node, page)| Some((self.only(node)?, page))).collect())
    }

    /// The oldest slot that the node keeps.
    pub async fn first_slot(&self) -> Result<u64> {
        self.ask(|node| async move { Ok(node.client.get_first_available_block().await?) }).await
    }
}

async fn mentions_on(
    node: &Node,
    address: Pubkey,
    before: Option<Signature>,
    limit: usize,
    reached: Option<u64>,
) -> Result<Vec<Mention>, RequestFailure> {
    let cursor = before.map(|it| it.to_string());
    let mut config = json!({"commitment": "confirmed", "before": cursor, "limit": limit});
    if let Some(slot) = reached {
        config["minContextSlot"] = slot.into();
    }
    let params = json!([address.to_string(), config]);
    let page: Vec<WireMention> =
        node.client.send(RpcRequest::GetSignaturesForAddress, params).await?;
    let page = page.into_iter().map(|WireMention { signature, slot, block_time, memo }| {
        // A node that ignores the cursor would be asked for the same page for ever.
        let signature = signature.parse().ok().filter(|&it| Some(it) != before);
        // A node puts each memo's length before it, in brackets.
        let memo = memo.map(|it| it.split_once("] ").map_or(&*it, |(_, text)| text).to_owned());
        Ok(Mention {
            signature: signature.ok_or(RequestFailure::Malformed)?,
            slot,
            time: block_time,
            memo,
        })
    });
    page.collect()
}
