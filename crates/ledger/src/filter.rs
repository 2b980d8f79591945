//! Choosing among sessions.

use policy::{Address, Timestamp};

use crate::{BudgetId, IdempotencyKey, ParentId, SessionId, Status};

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
    /// Only those that have each of this text's terms, in their amount, recipient, agent, reference,
    /// memo, host, URL, tool, key, purpose or the values of their metadata. Letter case and accents
    /// do not count.
    pub search: Option<String>,
    /// Only purchases that were paid and have no good response.
    pub undelivered: bool,
    /// Only those of this batch or series.
    pub parent: Option<ParentId>,
    /// Only those under this task budget, or under one below it.
    pub budget: Option<BudgetId>,
    /// Of the payments of one batch or series that have one status, only the first.
    pub one_per_parent: bool,
    /// Only those dated at or after this time. A payment's date is when it was paid, or if it is not
    /// paid, when it was opened.
    pub since: Option<Timestamp>,
    /// Only those dated before this time.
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
            parent: None,
            budget: None,
            one_per_parent: false,
            since: None,
            until: None,
            oldest_first: false,
            after: None,
            limit,
        }
    }
}
