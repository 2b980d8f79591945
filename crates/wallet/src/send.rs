//! Handing signed bytes to a node.

use base64::prelude::{BASE64_STANDARD, Engine};
use errors_core::{Effect, ErrorCode, Result, ToolChainError};
use serde_json::json;
use solana_client::rpc_config::{RpcSendTransactionConfig, UiTransactionEncoding};
use solana_client::rpc_custom_error::JSON_RPC_SERVER_ERROR_SEND_TRANSACTION_PREFLIGHT_FAILURE as REJECTED;
use solana_client::rpc_request::RpcRequest;
use solana_sdk::signature::Signature;
use solana_sdk::transaction::{TransactionError, VersionedTransaction};

use crate::receipt::receipt_on;
use crate::rpc::{Node, RequestFailure, no_endpoint};
use crate::{Cluster, Via};

impl Cluster {
    /// Submits a signed transaction to every endpoint, since one may take it and then drop it. It
    /// names the most preferred of those that took it or already had it.
    ///
    /// The same bytes land at most once, however often they are sent. Success does not mean that
    /// they will land, nor failure that they will not: every error has effect `unknown`.
    pub async fn send(&self, bytes: &[u8]) -> Result<Via> {
        let sent = async {
            let signature = signature_of(bytes)?;
            let encoded = BASE64_STANDARD.encode(bytes);
            let takers = self.ask_all(|node| send_on(node, &encoded, signature)).await?;
            takers.into_iter().next().ok_or_else(no_endpoint)
        };
        sent.await.map_err(|error| error.with_effect(Effect::Unknown))
    }
}

async fn send_on(node: &Node, encoded: &str, signature: Signature) -> Result<Via, RequestFailure> {
    let config = RpcSendTransactionConfig {
        // It was simulated before it was signed, and a lagging node would refuse it wrongly.
        skip_preflight: true,
        // Bursar sends it again itself, and a busy node drops what its own queue has no room for.
        max_retries: Some(0),
        preflight_commitment: Some(node.client.commitment().commitment),
        encoding: Some(UiTransactionEncoding::Base64),
        ..RpcSendTransactionConfig::default()
    };
    let reply = node.client.send::<String>(RpcRequest::SendTransaction, json!([encoded, config]));
    match reply.await.map_err(RequestFailure::from) {
        Ok(echo) if echo == signature.to_string() => {}
        Ok(_) => return Err(RequestFailure::Malformed),
        Err(RequestFailure::Rpc {
            rejection: Some(TransactionError::AlreadyProcessed), ..
        }) => {}
        // Surfpool refuses a duplicate without saying why. It has the transaction at once, but
        // shows no status for it until the next slot.
        Err(fault @ RequestFailure::Rpc { code: REJECTED, rejection: None, .. }) => {
            if receipt_on(node, signature).await?.is_none() {
                return Err(fault);
            }
        }
        Err(fault) => return Err(fault),
    }
    Ok(node.via.clone())
}

fn signature_of(bytes: &[u8]) -> Result<Signature> {
    let transaction = bincode::deserialize::<VersionedTransaction>(bytes).ok();
    transaction.and_then(|transaction| transaction.signatures.first().copied()).ok_or_else(|| {
        ToolChainError::new(
            ErrorCode::InternalError,
            "The bytes to send are not a signed transaction",
        )
    })
}
