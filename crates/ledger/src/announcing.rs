//! Queueing an event, in the transaction that caused it.

use crate::error::Result;
use crate::outbox::{MOST_QUEUED, Receiver, id};
use crate::write_tx::WriteTx;
use crate::{Event, EventData, Session, Topic};

impl WriteTx<'_> {
    /// Queues what a session's change means. The change must be the last thing audited.
    pub(crate) fn announce_change(self, before: Option<&Session>, after: &Session) -> Result<()> {
        for topic in Topic::of_change(before.map(|it| &it.state), &after.state) {
            if !self.is_told_by_another(topic, after)? {
                self.announce(topic, || EventData::payment(after))?;
            }
        }
        self.announce_undelivered(before, after)
    }

    /// A batch or a series is approved once. Its first payment to wait tells of the request, and the
    /// last to stop waiting tells of the decision.
    fn is_told_by_another(self, topic: Topic, session: &Session) -> Result<bool> {
        let is_about_approval = matches!(topic, Topic::ApprovalRequested | Topic::ApprovalDecided);
        match session.parent.as_ref().filter(|_| is_about_approval) {
            Some(parent) if !self.receivers_of(topic)?.is_empty() => {
                self.tables.has_other_waiting(&parent.id, &session.id)
            }
            _ => Ok(false),
        }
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
