//! What is stored for a purchase's attempt: the very header that the seller gets.

use base64::prelude::{BASE64_STANDARD, Engine};
use chain_exec::http::Reply;
use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Attempt, TxSignature};
use paywall::{Header, Receipt};
use serde::{Deserialize, Serialize};
use wallet::Signature;

use crate::async_ledger::AsyncLedger;

/// A signed payment, and the only place where it may go.
#[derive(Serialize, Deserialize)]
pub(super) struct PaymentPayload {
    pub(super) origin: String,
    pub(super) header: String,
    pub(super) value: String,
    /// In base64.
    transaction: String,
}

impl PaymentPayload {
    pub(super) fn new(origin: String, header: Header, transaction: &[u8]) -> Self {
        let transaction = BASE64_STANDARD.encode(transaction);
        Self { origin, header: header.name, value: header.value, transaction }
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        serde_json::json!(self).to_string().into_bytes()
    }

    pub(super) async fn load(ledger: &AsyncLedger, attempt: &Attempt) -> Result<Self> {
        serde_json::from_slice(&ledger.signed_bytes(attempt).await?).map_err(|error| {
            let message = "A signed payment in the ledger cannot be read";
            ToolChainError::new(ErrorCode::StorageError, message).with_source(error)
        })
    }

    /// The id in the receipt of `reply`, if it really is an id of this transaction.
    pub(super) fn proven_by(&self, reply: &Reply) -> Option<TxSignature> {
        // Only a header names the transaction, and the body may be large.
        let id: Signature = Receipt::read(&reply.headers, &[]).transaction?.parse().ok()?;
        let transaction = BASE64_STANDARD.decode(&self.transaction).ok()?;
        wallet::is_id_of(&id, &transaction).then(|| TxSignature::new(id.to_string()))
    }
}
