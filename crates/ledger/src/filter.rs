//! Choosing among sessions.

use policy::{Address, Timestamp};

use crate::{IdempotencyKey, SessionId, Status};

/// Which sessions to list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Filter {
    /// Only those with this status.
    pub status: Option<Status>,
    /// Only those opened with this key.
    pub key: Option<IdempotencyKey>,
    /// Only those opened by a call of this tool.
    pub tool: Option<String>,
    /// Only those to this payee.
    pub payee: Option<Address>,
    /// Only those that have each of this text's first eight words, in their amount, recipient, agent,
    /// reference, host, tool, key or purpose.
    pub search: Option<String>,
    /// Only purchases that were paid and have no good response.
    pub undelivered: bool,
    /// Only those opened at or after this time.
    pub since: Option<Timestamp>,
    /// Only those opened before this time.
    pub until: Option<Timestamp>,
    /// Lists them in the order in which they opened, and not the newest first.
    pub oldest_first: bool,
    /// Only those that come after this one in the list: the last of the page before.
    pub after: Option<SessionId>,
    /// At most so many.
    pub limit: u32,
}

impl Filter {
    /// The newest `limit`.
    pub fn newest(limit: u32) -> Self {
        Self {
            status: None,
            key: None,
            tool: None,
            payee: None,
            search: None,
            undelivered: false,
            since: None,
            until: None,
            oldest_first: false,
            after: None,
            limit,
        }
    }
}
