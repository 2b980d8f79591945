//! What a scan of an account's history can come to.

use crate::Status;

/// The most transactions that one scan fetches. The next goes on where it stopped.
pub(crate) const MAX_FETCHES: usize = 256;

/// What a scan showed about one transaction. Unless it was to prove absence, only `Found` means anything.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Trace {
    Found(Status),
    /// Every transaction on the account in its slots is another one.
    Absent,
    /// A later scan will get further.
    Unfinished,
    /// Some transactions in its slots could not be listed or read.
    Incomplete,
    /// Nothing shows that the node has the account's history as far back as its slots.
    Unindexed,
    /// The account's balance shows that the history has a gap in its slots.
    Unbalanced,
}
