//! What a search of history needs of a transaction on the cluster, fetched once.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use solana_client::rpc_custom_error::JSON_RPC_SERVER_ERROR_UNSUPPORTED_TRANSACTION_VERSION as TOO_NEW;
use solana_sdk::message::VersionedMessage;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;

use super::cache::{Cached, Generation};
use super::{Node, Record, RequestFailure};

/// More than one scan can list. Forgetting one costs a request, and changes no answer.
const CAPACITY: usize = 16_384;

type Answer = Arc<Cached<Summary>>;

#[derive(Clone, Default)]
pub(crate) struct Summary {
    /// Its verified second signature, if it has the form of a sponsored transaction: version 0,
    /// with two signers.
    pub(crate) cosignature: Option<Signature>,
    /// Accounts' balances before it and after it.
    balances: Arc<[(Pubkey, u64, u64)]>,
}

/// What has been read of transactions, by id. An id names one transaction for ever.
#[derive(Default)]
pub(super) struct Summaries(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    answers: BTreeMap<Signature, Answer>,
    oldest_first: VecDeque<Signature>,
}

impl Summaries {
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

impl Node {
    /// Adds one to `requests` if it has to ask.
    pub(crate) async fn summary(
        &self,
        id: Signature,
        requests: &mut usize,
    ) -> Result<Summary, RequestFailure> {
        let fetch = async {
            *requests += 1;
            match self.transaction(id).await {
                Err(RequestFailure::Rpc { code: TOO_NEW, .. }) => Ok(Summary::default()),
                reply => Summary::of(&reply?.ok_or(RequestFailure::NoReceipt)?, id),
            }
        };
        self.summaries.answer(id).get(fetch).await
    }
}

impl Summary {
    /// A record that is not what was asked for counts as none, and so is not remembered.
    fn of(record: &Record, id: Signature) -> Result<Self, RequestFailure> {
        let decoded = record.transaction.decode();
        if decoded.is_none() && record.version.as_u64().is_some_and(|version| version > 0) {
            return Ok(Self::default());
        }
        let transaction = decoded
            .filter(|transaction| transaction.signatures.first() == Some(&id))
            .ok_or(RequestFailure::NoReceipt)?;
        let cosignature = match (&transaction.message, &transaction.signatures[..]) {
            (VersionedMessage::V0(_), [_, second]) => {
                transaction.verify_and_hash_message().map_err(|_| RequestFailure::NoReceipt)?;
                Some(*second)
            }
            _ => None,
        };
        Ok(Self { cosignature, balances: record.meta.balances(&transaction.message, false).into() })
    }

    pub(crate) fn balances_of(&self, account: Pubkey) -> Option<(u64, u64)> {
        let found = self.balances.iter().find(|(address, ..)| *address == account);
        found.map(|&(_, before, after)| (before, after))
    }
}
