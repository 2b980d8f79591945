//! One account's transactions in a month, and its balance at either end.
//!
//! Both balances come from outside the month, from the transactions next to it or from the account
//! itself. So a transaction that the node leaves out shows as a difference.

use std::collections::HashMap;
use std::ops::Range;

use errors_core::Result;
use futures::{StreamExt, stream};
use policy::Timestamp;
use wallet::{Cluster, Landed, Mention, NotGiven, Pubkey, Signature};

const PAGE: usize = 1000;
const REQUESTS_AT_ONCE: usize = 8;
/// Each takes a request to the node.
const MOST_TRANSACTIONS: usize = 50_000;

pub(super) struct History<'a> {
    cluster: &'a Cluster,
    /// In Unix seconds, as blocks are dated.
    period: Range<i64>,
    /// `None` for one that the node lists and does not give.
    read: HashMap<Signature, Option<Landed>>,
}

#[derive(Default)]
pub(super) struct Month {
    pub(super) opening: u64,
    pub(super) closing: u64,
    /// Oldest first.
    pub(super) mentions: Vec<Mention>,
    pub(super) gaps: Vec<String>,
}

/// Each is newest first. Of what is outside the month, only the nearest block is kept.
#[derive(Default)]
struct Listing {
    later: Vec<Mention>,
    inside: Vec<Mention>,
    earlier: Vec<Mention>,
    left_out: usize,
}

impl<'a> History<'a> {
    pub(super) fn new(cluster: &'a Cluster, period: Range<Timestamp>) -> Self {
        Self {
            cluster,
            period: period.start.millis() / 1000..period.end.millis() / 1000,
            read: HashMap::new(),
        }
    }

    pub(super) fn landed(&self, signature: Signature) -> Option<&Landed> {
        self.read.get(&signature)?.as_ref()
    }

    pub(super) async fn of(&mut self, account: Pubkey, in_tokens: bool) -> Result<Month> {
        let newest = async || self.cluster.mentions(account, None, 1).await;
        let (before, now) = (newest().await?, self.cluster.balance_of(account, in_tokens).await?);
        let Listing { later, mut inside, earlier, left_out } = self.list(account).await?;
        // Otherwise the balance that was read is older than the list.
        let is_still = before == newest().await?;
        self.fetch([&later[..], &inside, &earlier].concat()).await?;

        let ends = |block: &[Mention]| {
            let changes = block
                .iter()
                .map(|it| Some(self.landed(it.signature)?.balance_of(account, in_tokens)));
            ends(&changes.collect::<Option<Vec<_>>>()?)
        };
        let mut blocks = inside.chunk_by(|one, next| one.slot == next.slot);
        let (last, first) =
            (blocks.clone().next().and_then(ends), blocks.next_back().and_then(ends));
        let closing = match ends(&later) {
            Some((start, _)) => start,
            None if is_still && later.is_empty() => now,
            None => last.or(ends(&earlier)).map_or(now, |(_, end)| end),
        };
        let opening = ends(&earlier).map(|it| it.1).or(first.map(|it| it.0)).unwrap_or(closing);

        let unread = later
            .iter()
            .chain(&inside)
            .chain(&earlier)
            .filter(|it| self.landed(it.signature).is_none());
        let mut gaps = Vec::from_iter(
            unread.map(|it| format!("The node does not give transaction {}.", it.signature)),
        );
        if left_out > 0 {
            gaps.push(format!("The oldest {left_out} transactions of {account} are left out: {MOST_TRANSACTIONS} is the most."));
        }
        if earlier.is_empty()
            && opening > 0
            && let slot @ 1.. = self.cluster.first_slot().await?
        {
            gaps.push(format!("The node keeps no history before slot {slot}, so the opening balance of {account} may be of a later day."));
        }
        inside.reverse();
        Ok(Month { opening, closing, mentions: inside, gaps })
    }

    async fn list(&self, account: Pubkey) -> Result<Listing> {
        let (mut listing, mut before, mut time) = (Listing::default(), None, self.period.end - 1);
        loop {
            let page = self.cluster.mentions(account, before, PAGE).await?;
            let mut page =
                page.into_iter().filter(|it| it.signature != Signature::default()).peekable();
            if page.peek().is_none() {
                return Ok(listing);
            }
            for mention in page {
                // A block with no time is taken to be of the same month as the one after it.
                (before, time) = (Some(mention.signature), mention.time.unwrap_or(time));
                let is_new_block =
                    |block: &[Mention]| block.last().is_some_and(|it| it.slot != mention.slot);
                if is_new_block(&listing.earlier) {
                    return Ok(listing);
                } else if time < self.period.start {
                    listing.earlier.push(mention);
                } else if time >= self.period.end && listing.inside.is_empty() {
                    listing.later.retain(|it| it.slot == mention.slot);
                    listing.later.push(mention);
                } else if listing.inside.len() < MOST_TRANSACTIONS {
                    listing.inside.push(mention);
                } else {
                    listing.left_out += 1;
                }
            }
        }
    }

    async fn fetch(&mut self, mut mentions: Vec<Mention>) -> Result<()> {
        mentions.retain(|it| !self.read.contains_key(&it.signature));
        let cluster = self.cluster;
        let reads = mentions
            .into_iter()
            .map(|it| async move { (it.signature, cluster.landed(it.signature).await) });
        let mut reads = stream::iter(Vec::from_iter(reads)).buffer_unordered(REQUESTS_AT_ONCE);
        while let Some((signature, landed)) = reads.next().await {
            match landed {
                Err(fault) if fault.extension::<NotGiven>().is_some() => {
                    self.read.insert(signature, None)
                }
                landed => self.read.insert(signature, landed?),
            };
        }
        Ok(())
    }
}

/// The balance before and after one block, from that before and after each of its transactions. A
/// node need not list them in order, so the first is the one that starts where no other ends.
fn ends(changes: &[(u64, u64)]) -> Option<(u64, u64)> {
    let (mut starts, mut ends): (Vec<_>, Vec<_>) = changes.iter().copied().unzip();
    starts.retain(|start| {
        ends.iter().position(|end| end == start).map(|at| ends.swap_remove(at)).is_none()
    });
    let unchanged = changes.last()?.0;
    Some((starts.pop().unwrap_or(unchanged), ends.pop().unwrap_or(unchanged)))
}
