//! What a landed transaction really cost.

use errors_core::Result;
use serde::Deserialize;
use serde_json::json;
use solana_client::rpc_request::RpcRequest;
use solana_client::rpc_response::EncodedTransaction;
use solana_sdk::signature::Signature;
use spl_associated_token_account_interface::program::ID as ASSOCIATED_TOKEN_PROGRAM;

use crate::rpc::{Fault, Node};
use crate::status::statuses_on;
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

#[derive(Deserialize)]
struct Record {
    transaction: EncodedTransaction,
    meta: Meta,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    fee: u64,
    pre_balances: Vec<u64>,
    post_balances: Vec<u64>,
    log_messages: Option<Vec<String>>,
}

impl Cluster {
    /// The receipt of a transaction built by [`Cluster::prepare`], or `None` if the node keeps
    /// none. While one may still come, from a node that is behind or down, the error is retryable.
    pub async fn receipt(&self, signature: Signature) -> Result<Option<Receipt>> {
        self.ask(|node| receipt_if_kept(node, signature)).await
    }
}

async fn receipt_if_kept(node: &Node, signature: Signature) -> Result<Option<Receipt>, Fault> {
    if let Some(receipt) = receipt_on(node, signature).await? {
        return Ok(Some(receipt));
    }
    let seen = statuses_on(node, &[signature]).await?;
    match seen.known.get(&signature) {
        Some(status) if seen.slot.saturating_sub(status.slot) >= RECEIPT_PATIENCE => Ok(None),
        _ => Err(Fault::NoReceipt),
    }
}

pub(crate) async fn receipt_on(
    node: &Node,
    signature: Signature,
) -> Result<Option<Receipt>, Fault> {
    let config = json!({"encoding": "base64", "commitment": "confirmed", "maxSupportedTransactionVersion": 1});
    let params = json!([signature.to_string(), config]);
    let Some(Record { transaction, meta }) =
        node.client.send(RpcRequest::GetTransaction, params).await?
    else {
        return Ok(None);
    };
    let message = transaction.decode().ok_or(Fault::Malformed)?.message;
    let (before, after) =
        meta.pre_balances.first().zip(meta.post_balances.first()).ok_or(Fault::Malformed)?;
    // A token transfer takes nothing from the payer's SOL but the fee and the rent.
    let creates = (message.instructions().iter()).any(|instruction| {
        *instruction.program_id(message.static_account_keys()) == ASSOCIATED_TOKEN_PROGRAM
    });
    let rent = if creates { before.saturating_sub(*after).saturating_sub(meta.fee) } else { 0 };
    Ok(Some(Receipt { fee: meta.fee, rent, logs: execution::log_tail(meta.log_messages) }))
}
