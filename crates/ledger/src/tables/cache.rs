//! The rows that nearly every operation reads or writes, kept in memory for one transaction.
//!
//! No other process changes what a transaction sees, so each is read once and written once however
//! many operations share the transaction. One that only reads never writes its cache out.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};

use policy::{Meter, Tally, Timestamp};

use crate::database::Transaction;
use crate::entry::{Cursor, Entry};
use crate::outbox::Receiver;
use crate::{Agent, AuditHead, DigestKey, Freeze, SessionId};

pub(crate) struct CachedTransaction {
    pub(crate) database: Box<dyn Transaction>,
    /// Set by each statement that changes rows.
    pub(crate) has_written: Cell<bool>,
    pub(super) cache: RefCell<Cache>,
}

#[derive(Default)]
pub(super) struct Cache {
    pub(super) head: Option<Head>,
    pub(super) freezes: Option<Vec<Freeze>>,
    pub(super) receivers: Option<Vec<Receiver>>,
    /// By origin.
    pub(super) policies: HashMap<String, Option<String>>,
    /// What is to be added to the count of each status.
    pub(super) status_counts: BTreeMap<&'static str, i64>,
    /// The `seq` of each session that was read by its id.
    pub(super) seqs: HashMap<SessionId, i64>,
    /// How many of an agent's sessions are live.
    pub(super) live: HashMap<Agent, u32>,
    /// At most so many sessions were opened after a time, by all agents together.
    pub(super) opened: Option<(Timestamp, i64)>,
    /// By the budget's key.
    pub(super) totals: BTreeMap<String, Totals>,
    pub(super) tails: HashMap<Meter, Tail>,
}

/// The row of the table `ledger`, and what is asked along with it.
pub(super) struct Head {
    pub(super) clock: Timestamp,
    pub(super) audit: AuditHead,
    pub(super) is_changed: bool,
    pub(super) last_session: i64,
    pub(super) last_entry: i64,
    /// No session expires before this.
    pub(super) next_due: Timestamp,
    pub(super) digest_key: Option<DigestKey>,
    pub(super) has_recovered: bool,
    pub(super) wallet: String,
    pub(super) is_rotating: bool,
}

/// One budget's running totals.
#[derive(Default)]
pub(super) struct Totals {
    pub(super) cursor: Option<Cursor>,
    pub(super) is_cursor_changed: bool,
    /// The groups that have been read or changed.
    pub(super) tallies: BTreeMap<String, Tally>,
    pub(super) changed: BTreeSet<String>,
    /// Whether the stored tallies count for nothing.
    pub(super) is_cleared: bool,
}

/// Every entry on one meter that comes after `after`.
pub(super) struct Tail {
    pub(super) after: i64,
    pub(super) entries: Vec<Entry>,
}

impl CachedTransaction {
    pub(crate) fn new(database: Box<dyn Transaction>) -> Self {
        Self { database, has_written: Cell::new(false), cache: RefCell::default() }
    }
}
