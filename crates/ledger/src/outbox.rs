//! Events that wait for their receivers. Each is queued in the transaction that caused it.

use std::collections::BTreeSet;

use policy::Timestamp;
use serde::{Deserialize, Serialize};

use crate::audit::link;
use crate::error::Result;
use crate::write_tx::WriteTx;
use crate::{EventData, Session, Topic};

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

fn id(topic: Topic, cause: &str) -> String {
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

impl WriteTx<'_> {
    /// Queues what a session's change means. The change must be the last thing audited.
    pub(crate) fn announce_change(self, before: Option<&Session>, after: &Session) -> Result<()> {
        for topic in Topic::of_change(before.map(|it| &it.state), &after.state) {
            self.announce(topic, || EventData::payment(after))?;
        }
        self.announce_undelivered(before, after)
    }

    /// Queues an event about the last thing audited.
    pub(crate) fn announce(self, topic: Topic, data: impl Fn() -> EventData) -> Result<()> {
        for receiver in &mut self.receivers_of(topic)? {
            let cause = self.tables.audit_head()?.hash;
            self.queue(receiver, &Event::new(topic, &cause, self.now, data()))?;
        }
        Ok(())
    }

    /// A call that dies while it waits for the seller writes nothing more. So the event is queued
    /// at once, dated at the end of that wait, and taken back if the call has something to say.
    fn announce_undelivered(self, before: Option<&Session>, after: &Session) -> Result<()> {
        let standing = |it: &Session| it.is_undelivered().then(|| it.awaited_until());
        let (was, is) = (before.and_then(standing), standing(after));
        if was == is {
            return Ok(());
        }
        let (topic, cause) = (Topic::PaymentUndelivered, after.id.as_str());
        for receiver in &mut self.receivers_of(topic)? {
            self.tables.delete_delivery(&receiver.id, &id(topic, cause))?;
            if let Some(awaited_until) = is {
                let at = awaited_until.unwrap_or(self.now).max(self.now);
                self.queue(receiver, &Event::new(topic, cause, at, EventData::payment(after)))?;
            }
        }
        Ok(())
    }

    /// Also saves `receiver`.
    pub(crate) fn queue(self, receiver: &mut Receiver, event: &Event) -> Result<()> {
        receiver.queued += 1;
        self.tables.insert_delivery(&receiver.id, receiver.queued, event)?;
        let dropped = self.tables.delete_up_to(&receiver.id, receiver.queued - MOST_QUEUED)?;
        if dropped > 0 {
            tracing::error!(
                events = dropped,
                "gave up on the oldest webhooks: too many are waiting"
            );
        }
        receiver.note_given_up(dropped, self.now);
        self.tables.save_receiver(receiver)
    }

    fn receivers_of(self, topic: Topic) -> Result<Vec<Receiver>> {
        let mut receivers = self.tables.receivers()?;
        receivers.retain(|receiver| receiver.topics.contains(&topic));
        Ok(receivers)
    }
}
