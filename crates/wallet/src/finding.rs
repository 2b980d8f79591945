//! What one node can show about a transaction.

use crate::{Sent, Status};

/// A node this many slots before a transaction's blockhash is not merely a little behind.
const FAR_BEHIND: u64 = 150;

/// What one node said about one transaction.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Finding {
    /// It is in a block.
    Landed(Status),
    /// The node has not seen it, nor reached the point where that means anything.
    Early,
    /// The node is on its cluster, but far from having reached its blockhash.
    Behind,
    /// The node has passed its expiry, and its sequence accounts are as they were before it.
    Unmoved,
    /// The node has passed its expiry, and another transaction has touched its sequence accounts.
    Disturbed,
    /// The node has passed its expiry, and it is missing from a history of our account that covers
    /// its life. `is_whole` if that history is shown to have no gap.
    Absent { is_whole: bool },
    /// The node has passed its expiry, and its history does not explain our account's balance.
    Unbalanced,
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
    /// Its status, if that says that it failed and its sequence accounts have yet to agree.
    pub(crate) failure: Option<Status>,
}

impl Inquiry {
    pub(crate) fn new(sent: Sent) -> Self {
        Self { sent, finding: Finding::Silent, failure: None }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.finding == Finding::Silent
    }
}

pub(crate) fn is_far_behind(slot: u64, sent: &Sent) -> bool {
    slot.saturating_add(FAR_BEHIND) < sent.slot
}
