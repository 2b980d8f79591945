//! What one node can show about a transaction.

use solana_client::rpc_request::MAX_GET_SIGNATURE_STATUSES_QUERY_ITEMS;
use solana_sdk::signature::Signature;

use crate::proof::search;
use crate::rpc::{Node, RequestFailure};
use crate::status::recall;
use crate::{Sent, Status};

/// A node this many slots before a transaction's blockhash is not merely a little behind.
const FAR_BEHIND: u64 = 150;
/// A blockhash lives for 150 blocks, and every block takes a slot or more. So for this many slots
/// there is no point in asking for the height.
const SURELY_ALIVE: u64 = 100;

/// What one node said about one transaction.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Finding {
    /// It is in a block.
    Landed(Status),
    /// The node has not seen it, nor reached the point where that means anything.
    Early,
    /// The node is on its cluster, but far from having reached its blockhash.
    Behind,
    /// The node has passed its expiry, and it is missing from a record that is shown to cover its
    /// life: the status cache, or else our account's history.
    Absent { from_cache: bool },
    /// The node has passed its expiry, and lacks the history.
    Pruned,
    /// The node has passed its expiry, and refuses a request that the proof needs.
    Refused,
    /// The node has passed its expiry, and shows nothing of our account from before it.
    Unindexed,
    /// The node has passed its expiry, and part of our account's history is unreadable.
    Incomplete,
    /// The node is on another cluster than the one it was signed for.
    Reset,
    /// The node did not answer.
    Silent,
}

/// One transaction, and what a node has said of it so far.
pub(crate) struct Inquiry {
    pub(crate) sent: Sent,
    pub(crate) finding: Finding,
}

impl Inquiry {
    pub(crate) fn new(sent: Sent) -> Self {
        Self { sent, finding: Finding::Silent }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.finding == Finding::Silent
    }
}

/// Writes each finding as soon as it is certain, so a fault costs only those that are still open.
pub(crate) async fn examine(node: &Node, inquiries: &mut [Inquiry]) -> Result<(), RequestFailure> {
    let mut genesis = node.recent_genesis().await?;
    if inquiries.iter().any(|it| it.sent.genesis != genesis) {
        // It may be the kept answer that is out of date.
        genesis = node.checked_genesis().await?;
    }
    for batch in inquiries.chunks_mut(MAX_GET_SIGNATURE_STATUSES_QUERY_ITEMS) {
        let ids: Vec<Signature> = batch.iter().filter_map(|it| it.sent.id()).collect();
        let seen = recall(node, &ids).await?;
        for Inquiry { sent, finding } in batch {
            *finding = match seen.as_ref().map(|seen| (seen.of(sent), seen.slot)) {
                Some((Some(status), _)) => Finding::Landed(status.clone()),
                _ if sent.genesis != genesis => Finding::Reset,
                Some((None, slot)) if is_far_behind(slot, sent) => Finding::Behind,
                // A sponsored one may have landed under another id, which only a search shows.
                Some((None, slot)) if is_young(slot, sent) && sent.watch.is_none() => {
                    Finding::Early
                }
                _ => continue,
            };
        }
    }
    let unseen: Vec<_> = inquiries.iter_mut().filter(|it| it.is_open()).collect();
    if unseen.is_empty() { Ok(()) } else { search(node, unseen).await }
}

pub(crate) fn is_far_behind(slot: u64, sent: &Sent) -> bool {
    slot.saturating_add(FAR_BEHIND) < sent.slot
}

fn is_young(slot: u64, sent: &Sent) -> bool {
    slot < sent.slot.saturating_add(SURELY_ALIVE)
}
