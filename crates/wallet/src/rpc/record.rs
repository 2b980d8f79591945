//! A node's record of a transaction that is in a block.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest;
use solana_client::rpc_response::EncodedTransaction;
use solana_sdk::message::VersionedMessage;
use solana_sdk::signature::Signature;
use spl_associated_token_account_interface::program::ID as ASSOCIATED_TOKEN_PROGRAM;

use super::{Node, RequestFailure};

#[derive(Deserialize)]
pub(crate) struct Record {
    pub(crate) transaction: EncodedTransaction,
    pub(crate) meta: Meta,
}

/// How running it went.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Meta {
    pub(crate) err: Value,
    pub(crate) fee: u64,
    pre_balances: Vec<u64>,
    post_balances: Vec<u64>,
    pub(crate) log_messages: Option<Vec<String>>,
}

impl Meta {
    /// The lamports that the payer of `message` put into a new token account. `None` if the record
    /// lacks the payer's balances.
    pub(crate) fn rent(&self, message: &VersionedMessage) -> Option<u64> {
        let keys = message.static_account_keys();
        let creates = (message.instructions().iter()).any(|it| {
            keys.get(usize::from(it.program_id_index)) == Some(&ASSOCIATED_TOKEN_PROGRAM)
        });
        // A token transfer takes nothing from the payer's SOL but the fee and the rent.
        let outlay = self.pre_balances.first()?.saturating_sub(*self.post_balances.first()?);
        Some(if creates { outlay.saturating_sub(self.fee) } else { 0 })
    }
}

impl Node {
    /// The confirmed transaction `id`, as a [`Record`] or as another part of the answer.
    pub(crate) async fn transaction<T: DeserializeOwned>(
        &self,
        id: Signature,
    ) -> Result<Option<T>, RequestFailure> {
        let config = json!({"encoding": "base64", "commitment": "confirmed", "maxSupportedTransactionVersion": 1});
        Ok(self.client.send(RpcRequest::GetTransaction, json!([id.to_string(), config])).await?)
    }
}
