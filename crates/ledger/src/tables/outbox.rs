//! Receivers, and the events that each has yet to get.

use policy::Timestamp;

use super::Tables;
use crate::Event;
use crate::error::Result;
use crate::outbox::{Receiver, ReceiverId};

impl Tables<'_> {
    pub(crate) fn receivers(self) -> Result<Vec<Receiver>> {
        let cached = self.cache().receivers.take();
        let read = || self.records("SELECT record FROM receivers ORDER BY id", ());
        let receivers = cached.map_or_else(read, Ok)?;
        Ok(self.cache().receivers.insert(receivers).clone())
    }

    pub(crate) fn receiver(self, id: &ReceiverId) -> Result<Option<Receiver>> {
        Ok(self.records("SELECT record FROM receivers WHERE id = ?1", [id.as_str()])?.pop())
    }

    pub(crate) fn save_receiver(self, receiver: &Receiver) -> Result<()> {
        self.cache().receivers = None;
        self.execute(
            "INSERT INTO receivers VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET record = ?2",
            (receiver.id.as_str(), serde_json::to_string(receiver)?),
        )
    }

    /// Its deliveries go with it.
    pub(crate) fn delete_receiver(self, id: &ReceiverId) -> Result<()> {
        self.cache().receivers = None;
        self.execute("DELETE FROM receivers WHERE id = ?1", [id.as_str()])
    }

    pub(crate) fn insert_delivery(self, to: &ReceiverId, number: i64, event: &Event) -> Result<()> {
        self.execute(
            "INSERT INTO deliveries VALUES (?1, ?2, ?3, ?4, ?4, 0, NULL, ?5)",
            (to.as_str(), &event.id, number, event.at, Self::readable(event)?),
        )
    }

    pub(crate) fn delete_delivery(self, to: &ReceiverId, id: &str) -> Result<()> {
        self.execute("DELETE FROM deliveries WHERE receiver = ?1 AND id = ?2", [to.as_str(), id])
    }

    /// How many there were.
    pub(crate) fn delete_up_to(self, to: &ReceiverId, number: i64) -> Result<u64> {
        let sql = "DELETE FROM deliveries WHERE receiver = ?1 AND number <= ?2";
        self.changes(sql, (to.as_str(), number))
    }

    pub(crate) fn due_events(
        self,
        to: &ReceiverId,
        now: Timestamp,
        most: u32,
    ) -> Result<Vec<Event>> {
        self.records(
            "SELECT record FROM deliveries WHERE receiver = ?1 AND due_at <= ?2
             ORDER BY due_at, number LIMIT ?3",
            (to.as_str(), now, most),
        )
    }

    pub(crate) fn delivery_failures(self, to: &ReceiverId, id: &str) -> Result<u32> {
        let sql = "SELECT failures FROM deliveries WHERE receiver = ?1 AND id = ?2";
        Ok(self.first(sql, [to.as_str(), id])?.unwrap_or(0))
    }

    pub(crate) fn postpone_delivery(self, to: &ReceiverId, id: &str, due: Timestamp) -> Result<()> {
        self.execute(
            "UPDATE deliveries SET due_at = ?3, failures = failures + 1
             WHERE receiver = ?1 AND id = ?2",
            (to.as_str(), id, due),
        )
    }

    /// Dates the deliveries that wait through their first failure.
    pub(crate) fn mark_failing(self, to: &ReceiverId, now: Timestamp) -> Result<()> {
        self.execute(
            "UPDATE deliveries SET failing_since = ?2 WHERE receiver = ?1 AND failing_since IS NULL",
            (to.as_str(), now),
        )
    }

    /// How many there were.
    pub(crate) fn delete_failing_since(self, to: &ReceiverId, since: Timestamp) -> Result<u64> {
        let sql = "DELETE FROM deliveries WHERE receiver = ?1 AND failing_since <= ?2";
        self.changes(sql, (to.as_str(), since))
    }

    /// How many events have happened and wait, and when the first of them did.
    pub(crate) fn waiting(
        self,
        to: &ReceiverId,
        now: Timestamp,
    ) -> Result<(u32, Option<Timestamp>)> {
        let sql = "SELECT count(*), min(at) FROM deliveries WHERE receiver = ?1 AND at <= ?2";
        Ok(self.first(sql, (to.as_str(), now))?.unwrap_or_default())
    }
}
