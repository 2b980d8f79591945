//! Searching the wallet's history for Bursar's transactions that the ledger lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use errors_core::{Result, ToolChainError};
use futures::future::join_all;
use futures::{StreamExt, stream};
use ledger::{DigestKey, Lane, Ledger, SessionId, TxSignature};
use policy::Timestamp;
use wallet::{Cluster, Mention, NotGiven, Pubkey, RECLAIM_MEMO, Signature};

use super::{Missing, Takeover};
use crate::Payments;
use crate::async_ledger::AsyncLedger;

/// Enough for what a wallet that is not busy has done since the last search.
const SHORT_PAGE: usize = 12;
const LONG_PAGE: usize = 1000;
/// A search before a payment gives up after so many transactions that are not Bursar's.
const MOST_FOREIGN: usize = 20_000;
/// A seller may fix any memo, so any transaction with one could be a purchase. A search before a
/// payment reads so many of those.
const MOST_DOUBTFUL: usize = 20;
/// It waits for no longer for an endpoint to give such a transaction, once it is in a block.
const TIME_TO_INDEX: Duration = Duration::from_mins(1);
const REQUESTS_AT_ONCE: usize = 8;

pub(crate) struct Search<'a> {
    pub(crate) payments: &'a Payments,
    pub(crate) ledger: &'a AsyncLedger,
    pub(crate) cluster: &'a Cluster,
    pub(crate) genesis: &'a str,
    /// Whose history it is: the ledger's wallet, or a former one.
    pub(crate) wallet: Pubkey,
    /// The key of a former wallet's digests.
    pub(crate) former_key: Option<&'a DigestKey>,
}

#[derive(Default)]
pub(crate) struct Found {
    /// Oldest first.
    pub(crate) missing: Vec<Missing>,
    /// For each endpoint, the slot of the newest transaction in its list, if it gave any.
    pub(crate) newest_slots: Vec<Option<u64>>,
    /// The length of the longest list.
    pub(crate) listed: usize,
    pub(crate) fetched: usize,
    /// The endpoints and the transactions that could not be read.
    pub(crate) unread: Vec<ToolChainError>,
}

/// What one endpoint lists.
#[derive(Default)]
struct Listing {
    /// Those that the ledger lacks, newest first.
    unbooked: Vec<Mention>,
    newest_slot: Option<u64>,
    length: usize,
    /// Why it broke off. What it had found by then still counts.
    fault: Option<ToolChainError>,
}

impl Search<'_> {
    /// Looks back to `slot`, or to the first transaction that is missing. About `expected` have
    /// landed since. Fails unless some endpoint lists them.
    pub(crate) async fn since(&self, slot: u64, expected: usize) -> Result<Found> {
        let limit = (2 * expected).clamp(SHORT_PAGE, LONG_PAGE);
        let pages = self.cluster.newest_mentions(self.wallet, limit).await?;
        let listings = pages.into_iter().map(|(endpoint, page)| async move {
            let (is_last, mut listing) = (page.len() < limit, Listing::default());
            let listed = async {
                self.list(&mut listing, &endpoint, page, is_last, Some(slot)).await?;
                self.charges_among(&listing, &endpoint).await
            };
            let (charges, fault) = listed.await.map_or_else(|it| (None, Some(it)), |it| (it, None));
            (Listing { fault, ..listing }, charges)
        });
        let (listings, charges): (Vec<_>, Vec<_>) = join_all(listings).await.into_iter().unzip();
        let (mut found, unbooked) = merged(listings)?;
        found.fetched = charges.iter().flatten().count();
        let charges = BTreeSet::from_iter(charges.into_iter().flatten().flatten());
        found.newest_slots.resize(self.cluster.endpoint_names().len(), None);

        let (mut candidates, mut doubtful_left) = (Vec::new(), MOST_DOUBTFUL);
        for mention in unbooked.iter().rev() {
            let is_ours = self.is_ours(mention.memo.as_deref().unwrap_or_default()).await?;
            if is_ours || charges.contains(&mention.signature) {
                candidates.push((mention, is_ours));
            } else if mention.memo.is_some() && doubtful_left > 0 {
                doubtful_left -= 1;
                candidates.push((mention, false));
            }
        }
        found.fetched += candidates.len();
        let read = |(mention, is_ours)| async move { (mention, is_ours, self.read(mention).await) };
        let mut reads = stream::iter(Vec::from_iter(candidates.into_iter().map(read)))
            .buffered(REQUESTS_AT_ONCE);
        while found.missing.is_empty()
            && let Some((mention, is_ours, read)) = reads.next().await
        {
            match read {
                Err(fault) if is_not_given(&fault) && !is_ours && self.is_old(mention).await? => {}
                read => found.missing.extend(read?),
            }
        }
        Ok(found)
    }

    /// The wallet's newest MPP charges and transfers with a memo, if `listing` could lack one: they
    /// have no memo of ours.
    async fn charges_among(
        &self,
        listing: &Listing,
        endpoint: &Cluster,
    ) -> Result<Option<Vec<Signature>>> {
        for mention in &listing.unbooked {
            if !self.is_ours(mention.memo.as_deref().unwrap_or_default()).await? {
                // Each is in the wallet's list too, unless a stranger made it or it came since.
                let limit = (2 * listing.length + SHORT_PAGE).min(LONG_PAGE);
                let charges = endpoint.charges(self.wallet, mention.slot, limit).await?;
                return Ok(Some(charges.into_iter().map(|it| it.signature).collect()));
            }
        }
        Ok(None)
    }

    /// Reads all that every endpoint has. Fails unless some endpoint gives its list.
    pub(crate) async fn whole(&self) -> Result<Found> {
        let listings = self.cluster.each_endpoint().into_iter().map(|endpoint| async move {
            let mut listing = Listing::default();
            listing.fault = match endpoint.mentions(self.wallet, None, LONG_PAGE).await {
                Ok(page) => self.list(&mut listing, &endpoint, page, false, None).await.err(),
                Err(fault) => Some(fault),
            };
            listing
        });
        let (mut found, unbooked) = merged(join_all(listings).await)?;
        let reads = Vec::from_iter(unbooked.iter().map(|mention| self.read(mention)));
        let mut reads = stream::iter(reads).buffered(REQUESTS_AT_ONCE);
        while let Some(read) = reads.next().await {
            match read {
                Err(fault) if is_not_given(&fault) => found.unread.push(fault),
                read => found.missing.extend(read?),
            }
        }
        Ok(found)
    }

    /// Goes on from the first `page` of one endpoint. Without `since`, only an empty page ends it.
    async fn list(
        &self,
        listing: &mut Listing,
        endpoint: &Cluster,
        mut page: Vec<Mention>,
        mut is_last: bool,
        since: Option<u64>,
    ) -> Result<()> {
        loop {
            // Surfpool lists a transaction that it refused under the signature of zero bytes.
            page.retain(|it| it.signature != Signature::default());
            let Some(oldest) = page.last().cloned() else { return Ok(()) };
            page.retain(|it| Some(it.slot) >= since);
            listing.newest_slot = listing.newest_slot.or(page.first().map(|it| it.slot));
            listing.length += page.len();
            let booked = self.ledger.has_each(page.iter().map(|it| it.signature)).await?;
            listing.unbooked.extend(page.into_iter().zip(booked).filter(|it| !it.1).map(|it| it.0));

            if let Some(since) = since
                && (is_last || oldest.slot < since || self.has_enough(listing).await?)
            {
                return Ok(());
            }
            page = endpoint.mentions(self.wallet, Some(oldest.signature), LONG_PAGE).await?;
            is_last = page.len() < LONG_PAGE;
        }
    }

    /// Whether a search before a payment need list no more. A ledger that was lost may lack millions.
    async fn has_enough(&self, listing: &Listing) -> Result<bool> {
        for mention in listing.unbooked.iter().rev().take(LONG_PAGE) {
            if let Some(memo) = &mention.memo
                && self.is_ours(memo).await?
                && self.read(mention).await?.is_some()
            {
                return Ok(true);
            }
        }
        Ok(listing.unbooked.len() >= MOST_FOREIGN)
    }

    /// Whether Bursar writes such memos. Anyone can copy one.
    async fn is_ours(&self, memo: &str) -> Result<bool> {
        if memo.len() == 32 && memo.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(self.digest_key().await?.read_memo(memo).is_some());
        }
        Ok(memo == RECLAIM_MEMO
            || memo.starts_with(Takeover::MEMO)
            || SessionId::from_memo(memo).is_some())
    }

    pub(super) async fn digest_key(&self) -> Result<DigestKey> {
        match self.former_key {
            Some(key) => Ok(key.clone()),
            None => self.payments.digest_key(self.ledger).await,
        }
    }

    async fn is_old(&self, mention: &Mention) -> Result<bool> {
        let now = self.ledger.run(Lane::Read, Ledger::now).await?;
        let landed_at = |seconds: i64| Timestamp::from_millis(seconds.saturating_mul(1000));
        Ok(mention.time.is_none_or(|seconds| landed_at(seconds).plus(TIME_TO_INDEX) < now))
    }

    async fn read(&self, mention: &Mention) -> Result<Option<Missing>> {
        let landed = self.cluster.landed(mention.signature).await?;
        let wallet = self.wallet;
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

fn is_not_given(fault: &ToolChainError) -> bool {
    fault.extension::<NotGiven>().is_some()
}

/// With all that the ledger lacks by any of `listings`, oldest first. Fails if they all have.
fn merged(listings: Vec<Listing>) -> Result<(Found, Vec<Mention>)> {
    let (mut found, mut unbooked) = (Found::default(), BTreeMap::new());
    for listing in listings {
        match listing.fault {
            Some(fault) => found.unread.push(fault),
            None => found.newest_slots.push(listing.newest_slot),
        }
        found.listed = found.listed.max(listing.length);
        for mention in listing.unbooked.into_iter().rev() {
            let place = unbooked.len();
            unbooked.entry(mention.signature).or_insert((place, mention));
        }
    }
    if let ([], [fault, ..]) = (&found.newest_slots[..], &found.unread[..]) {
        return Err(fault.clone());
    }
    let mut unbooked = Vec::from_iter(unbooked.into_values());
    unbooked.sort_by_key(|(place, mention)| (mention.slot, *place));
    Ok((found, unbooked.into_iter().map(|(_, mention)| mention).collect()))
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
