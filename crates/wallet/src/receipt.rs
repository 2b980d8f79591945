//! What a landed transaction really cost.

use errors_core::Result;
use solana_sdk::signature::Signature;

use crate::rpc::{Node, Record, RequestFailure};
use crate::statuses::search_history;
use crate::{Cluster, execution};

/// A node that shows a transaction this many slots deep, and has no receipt for it, keeps none.
/// It is more than the nodes behind one URL are likely to differ by.
const RECEIPT_PATIENCE: u64 = 1_000;

/// The cluster's record of one of our transactions.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// The lamports paid to the network.
    pub fee: u64,
    /// The lamports paid into a new token account. Zero if someone else created it first.
    pub rent: u64,
    /// The last lines of the programs' log.
    pub logs: Vec<String>,
}

impl Cluster {
    /// The receipt of a transaction built by [`Cluster::prepare`], or `None` if the node keeps
    /// none. While one may still come, from a node that is behind or down, the error is retryable.
    pub async fn receipt(&self, signature: Signature) -> Result<Option<Receipt>> {
        self.ask(|node| receipt_if_kept(node, signature)).await
    }
}

async fn receipt_if_kept(
    node: &Node,
    signature: Signature,
) -> Result<Option<Receipt>, RequestFailure> {
    if let Some(receipt) = receipt_on(node, signature).await? {
        return Ok(Some(receipt));
    }
    let seen = search_history(node, &[signature]).await?;
    match seen.known.get(&signature) {
        Some(status) if seen.slot.saturating_sub(status.slot) >= RECEIPT_PATIENCE => Ok(None),
        _ => Err(RequestFailure::NoReceipt),
    }
}

pub(crate) async fn receipt_on(
    node: &Node,
    signature: Signature,
) -> Result<Option<Receipt>, RequestFailure> {
    let Some(Record { transaction, meta, .. }) = node.transaction(signature).await? else {
        return Ok(None);
    };
    let rent = transaction
        .decode()
        .and_then(|it| meta.rent(&it.message))
        .ok_or(RequestFailure::Malformed)?;
    Ok(Some(Receipt { fee: meta.fee, rent, logs: execution::log_tail(meta.log_messages) }))
}
