//! The second signature of a transaction on the cluster, fetched once.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use solana_client::rpc_custom_error::JSON_RPC_SERVER_ERROR_UNSUPPORTED_TRANSACTION_VERSION as TOO_NEW;
use solana_client::rpc_response::EncodedTransaction;
use solana_sdk::message::VersionedMessage;
use solana_sdk::signature::Signature;

use super::cache::{Cached, Generation};
use super::{Node, RequestFailure};

/// More than one scan can list. Forgetting one costs a request, and changes no answer.
const CAPACITY: usize = 16_384;

type Answer = Arc<Cached<Option<Signature>>>;

/// What has been read of transactions, by id. An id names one transaction for ever.
#[derive(Default)]
pub(super) struct Cosigners(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    answers: BTreeMap<Signature, Answer>,
    oldest_first: VecDeque<Signature>,
}

impl Cosigners {
    fn answer(&self, id: Signature) -> Answer {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = kept.answers.get(&id) {
            return Arc::clone(answer);
        }
        if kept.answers.len() >= CAPACITY
            && let Some(oldest) = kept.oldest_first.pop_front()
        {
            kept.answers.remove(&oldest);
        }
        let answer = Arc::new(Cached::new(Duration::MAX, &Generation::default()));
        kept.answers.insert(id, Arc::clone(&answer));
        kept.oldest_first.push_back(id);
        answer
    }
}

#[derive(Deserialize)]
struct Signed {
    transaction: EncodedTransaction,
    #[serde(default)]
    version: Value,
}

impl Node {
    /// The verified second signature of transaction `id`, or `None` unless it has the form of a
    /// sponsored one: version 0, with two signers. Adds one to `requests` if it has to ask.
    pub(crate) async fn cosignature(
        &self,
        id: Signature,
        requests: &mut usize,
    ) -> Result<Option<Signature>, RequestFailure> {
        let fetch = async {
            *requests += 1;
            match self.transaction::<Signed>(id).await {
                Err(RequestFailure::Rpc { code: TOO_NEW, .. }) => Ok(None),
                reply => reply?.ok_or(RequestFailure::NoReceipt)?.cosignature(id),
            }
        };
        self.cosigners.answer(id).get(fetch).await
    }
}

impl Signed {
    /// A record that is not what was asked for counts as none, and so is not remembered.
    fn cosignature(&self, id: Signature) -> Result<Option<Signature>, RequestFailure> {
        if self.version.as_u64().is_some_and(|version| version > 0) {
            return Ok(None);
        }
        let transaction = (self.transaction.decode())
            .filter(|transaction| transaction.signatures.first() == Some(&id))
            .ok_or(RequestFailure::NoReceipt)?;
        match (&transaction.message, &transaction.signatures[..]) {
            (VersionedMessage::V0(_), [_, second]) => {
                transaction.verify_and_hash_message().map_err(|_| RequestFailure::NoReceipt)?;
                Ok(Some(*second))
            }
            _ => Ok(None),
        }
    }
}
