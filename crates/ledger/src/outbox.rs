//! Events that wait for their receivers. Each is queued in the transaction that caused it.

use std::collections::BTreeSet;

use policy::Timestamp;
use serde::{Deserialize, Serialize};

use crate::audit::link;
use crate::{EventData, Topic};

/// An event is given up once this many later ones have been queued for its receiver.
pub(crate) const MOST_QUEUED: i64 = 10_000;

/// Something that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// The same at every attempt, and for every receiver.
    pub id: String,
    /// What happened.
    pub topic: Topic,
    /// When, by the ledger's time.
    pub at: Timestamp,
    /// To what.
    #[serde(rename = "matter")]
    pub data: EventData,
}

/// How a receiver has fared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReceiverStatus {
    /// How many attempts in a row have failed.
    pub failures: u32,
    /// Why the last of them did.
    pub problem: Option<String>,
    /// How many events it will never get.
    pub given_up: u64,
    /// When the last of them was given up.
    pub gave_up_at: Option<Timestamp>,
}

/// A receiver's name, a slash, and the project that named it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ReceiverId(pub(crate) String);

/// All that the ledger knows of a receiver, which is neither its address nor its secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Receiver {
    pub(crate) id: ReceiverId,
    pub(crate) topics: BTreeSet<Topic>,
    /// When a process last said that it is configured.
    pub(crate) named_at: Timestamp,
    /// How many events were ever queued for it.
    pub(crate) queued: i64,
    /// Nobody sends to it before this: it is leased, or it rests after a failure.
    pub(crate) free_at: Timestamp,
    /// How many leases were given, which tells the current one from one that has run out.
    pub(crate) leases: u64,
    /// The assets that it was told are low, and that have not recovered.
    pub(crate) low: BTreeSet<String>,
    #[serde(rename = "reception")]
    pub(crate) status: ReceiverStatus,
}

impl Event {
    /// `cause` is what tells it from every other event of its topic.
    pub(crate) fn new(topic: Topic, cause: &str, at: Timestamp, data: EventData) -> Self {
        Self { id: id(topic, cause), topic, at, data }
    }
}

pub(crate) fn id(topic: Topic, cause: &str) -> String {
    format!("msg_{:.32}", link(cause, topic.as_str()))
}

impl ReceiverId {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl Receiver {
    pub(crate) fn note_given_up(&mut self, events: u64, now: Timestamp) {
        if events > 0 {
            self.status.given_up += events;
            self.status.gave_up_at = Some(now);
        }
    }
}
