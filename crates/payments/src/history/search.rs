//! Searching the wallet's history for Bursar's transactions that the ledger lacks.

use errors_core::{ErrorCode, Result};
use futures::{StreamExt, TryStreamExt, stream};
use ledger::{Lane, SessionId, TxSignature};
use wallet::{Cluster, Mention, RECLAIM_MEMO, Signature};

use super::Missing;
use crate::Payments;
use crate::async_ledger::AsyncLedger;

/// Enough for what a wallet that is not busy has done since the last search.
const SHORT_PAGE: usize = 25;
const LONG_PAGE: usize = 1000;
/// A search before a payment gives up after so many transactions that are not Bursar's.
const MOST_FOREIGN: usize = 20_000;
/// A seller may fix any memo, so any transaction with one could be a purchase. A search before a
/// payment reads so many of those.
const MOST_DOUBTFUL: usize = 20;
const REQUESTS_AT_ONCE: usize = 8;

pub(crate) struct Search<'a> {
    pub(crate) payments: &'a Payments,
    pub(crate) ledger: &'a AsyncLedger,
    pub(crate) cluster: &'a Cluster,
    pub(crate) genesis: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Back to `slot`, or to the first transaction that is missing. About `expected` have landed.
    Since { slot: u64, expected: usize },
    /// All that the node has.
    Whole,
}

#[derive(Default)]
pub(crate) struct Found {
    /// Newest first.
    pub(crate) missing: Vec<Missing>,
    pub(crate) newest_slot: Option<u64>,
    pub(crate) listed: usize,
    pub(crate) fetched: usize,
}

impl Search<'_> {
    pub(crate) async fn run(&self, depth: Depth) -> Result<Found> {
        let (since, mut limit, mut doubtful_left) = match depth {
            Depth::Since { slot, expected } => {
                (slot, (SHORT_PAGE + 2 * expected).min(LONG_PAGE), MOST_DOUBTFUL)
            }
            Depth::Whole => (0, LONG_PAGE, usize::MAX),
        };
        let (mut found, mut before, mut foreign) = (Found::default(), None, 0);
        loop {
            let mut page = match self.cluster.mentions(self.ledger.wallet(), before, limit).await {
                // No endpoint keeps any history, so the sequence accounts are all there is to go by.
                Err(fault)
                    if fault.code == ErrorCode::RpcError
                        && !fault.retryable
                        && depth != Depth::Whole =>
                {
                    return Ok(Found { newest_slot: None, ..found });
                }
                page => page?,
            };
            let was_full = page.len() >= limit;
            // Surfpool lists a transaction that it refused under the signature of zero bytes.
            page.retain(|it| it.signature != Signature::default());
            let Some(oldest) = page.last().cloned() else { return Ok(found) };
            page.retain(|it| it.slot >= since);
            found.newest_slot = found.newest_slot.or(page.first().map(|it| it.slot));
            found.listed += page.len();

            let mut candidates = Vec::new();
            for mention in self.not_booked(page).await? {
                foreign += 1;
                let Some(memo) = &mention.memo else { continue };
                if self.is_ours(memo).await? {
                    candidates.push(mention);
                } else if doubtful_left > 0 {
                    doubtful_left -= 1;
                    candidates.push(mention);
                }
            }
            found.fetched += candidates.len();
            let reads = Vec::from_iter(candidates.iter().map(|mention| self.read(mention)));
            let mut reads = stream::iter(reads).buffered(REQUESTS_AT_ONCE);
            while let Some(read) = reads.try_next().await? {
                found.missing.extend(read);
                if depth != Depth::Whole && !found.missing.is_empty() {
                    return Ok(found);
                }
            }
            let is_done = !was_full || oldest.slot < since || foreign >= MOST_FOREIGN;
            if depth != Depth::Whole && is_done {
                return Ok(found);
            }
            (before, limit) = (Some(oldest.signature), LONG_PAGE);
        }
    }

    async fn not_booked(&self, page: Vec<Mention>) -> Result<Vec<Mention>> {
        let booked = self.ledger.has_each(page.iter().map(|it| it.signature)).await?;
        Ok(page.into_iter().zip(booked).filter(|(_, is)| !is).map(|(it, _)| it).collect())
    }

    /// Whether Bursar writes such memos. Anyone can copy one.
    async fn is_ours(&self, memo: &str) -> Result<bool> {
        if memo.len() == 32 && memo.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(self.payments.digest_key(self.ledger).await?.read_memo(memo).is_some());
        }
        Ok(memo == RECLAIM_MEMO || SessionId::from_memo(memo).is_some())
    }

    async fn read(&self, mention: &Mention) -> Result<Option<Missing>> {
        let landed = self.cluster.landed(mention.signature).await?;
        let wallet = self.ledger.wallet();
        let Some(landed) = landed.filter(|it| it.signers.contains(&wallet)) else {
            return Ok(None);
        };
        // Until a purchase's id is learnt, the ledger has only the wallet's own signature.
        if self.ledger.has_each(landed.signatures.iter().copied()).await?.contains(&true) {
            return Ok(None);
        }
        self.recognize(mention, &landed).await
    }
}

impl AsyncLedger {
    /// For each of `signatures`, whether the ledger has its transaction.
    pub(crate) async fn has_each(
        &self,
        signatures: impl Iterator<Item = Signature>,
    ) -> Result<Vec<bool>> {
        let signatures = Vec::from_iter(signatures.map(|it| TxSignature::new(it.to_string())));
        self.run(Lane::Read, move |ledger| ledger.has_transactions(&signatures)).await
    }
}
