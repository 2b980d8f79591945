//! Taking turns to send a receiver its events, and when to try again.

use std::time::Duration;

use policy::Timestamp;

use super::Subscription;
use crate::error::Result;
use crate::outbox::{Receiver, ReceiverId};
use crate::tables::Tables;
use crate::write_tx::WriteTx;
use crate::{Event, LedgerError, Outbox};

/// So that a backlog costs two writes for this many events.
const BATCH: u32 = 32;
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_hours(1);
/// Short, so that one event which a receiver always refuses hardly delays the others.
const LONGEST_REST: Duration = Duration::from_mins(1);
const PATIENCE: Duration = Duration::from_hours(72);

/// The sole right to send to one receiver, for [`Self::TERM`].
#[derive(Debug)]
pub struct Lease {
    receiver: ReceiverId,
    number: u64,
    events: Vec<Event>,
}

/// Why a receiver did not take an event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeliveryFailure {
    /// For the operator. It is stored, so it must not quote the receiver's address.
    pub problem: String,
    /// How long the receiver asked to be left alone.
    pub wait: Duration,
}

impl Lease {
    /// After this long its holder is taken for dead, and another may send the same events.
    pub const TERM: Duration = Duration::from_secs(30);

    /// What to send, in order. There is at least one.
    pub fn events(&self) -> &[Event] {
        &self.events
    }
}

impl DeliveryFailure {
    /// `problem`, after which the receiver wants no request for `wait`.
    pub fn new(problem: impl Into<String>, wait: Duration) -> Self {
        Self { problem: problem.into(), wait }
    }
}

impl Outbox<'_> {
    /// Takes the events that are due, unless the receiver rests or another process has it. While
    /// there are none this only reads, but for one write a day that keeps the receiver known.
    pub fn lease(&self, to: &Subscription) -> Result<Option<Lease>, LedgerError> {
        let is_idle = self.0.read_now(|tables, now| {
            let Some(receiver) = to.find(tables)? else { return Ok(false) };
            Ok(receiver.is_fresh(now) && due(tables, &receiver, now, 1)?.is_empty())
        })?;
        if is_idle {
            return Ok(None);
        }
        self.0.write(|WriteTx { tables, now, .. }| {
            let mut receiver = to.renewed(tables, now)?;
            let events = due(tables, &receiver, now, BATCH)?;
            if !events.is_empty() {
                receiver.leases += 1;
                receiver.free_at = now.plus(Lease::TERM);
            }
            tables.save_receiver(&receiver)?;
            let lease = Lease { receiver: receiver.id, number: receiver.leases, events };
            Ok(Some(lease).filter(|lease| !lease.events.is_empty()))
        })
    }

    /// Ends a lease whose first `taken` events were delivered. `failure` is what the next one met,
    /// if it was tried. Gives the number of events that are now given up.
    pub fn release(
        &self,
        lease: &Lease,
        taken: usize,
        failure: Option<&DeliveryFailure>,
    ) -> Result<u64, LedgerError> {
        self.0.write(|WriteTx { tables, now, .. }| {
            let to = &lease.receiver;
            for event in lease.events.iter().take(taken) {
                tables.delete_delivery(to, &event.id)?;
            }
            let current = tables.receiver(to)?.filter(|it| it.leases == lease.number);
            let Some(mut receiver) = current else { return Ok(0) };
            receiver.free_at = now;
            if taken > 0 {
                (receiver.status.failures, receiver.status.problem) = (0, None);
            }
            let mut given_up = 0;
            if let (Some(failure), Some(event)) = (failure, lease.events.get(taken)) {
                let pause = pause_after(tables.delivery_failures(to, &event.id)?);
                tables.postpone_delivery(to, &event.id, now.plus(pause))?;
                // The whole queue waits too, or a dead receiver would cost a write for each event.
                let rest = pause_after(receiver.status.failures).min(LONGEST_REST);
                receiver.free_at = now.plus(rest.max(failure.wait.min(LONGEST_PAUSE)));
                receiver.status.failures = receiver.status.failures.saturating_add(1);
                receiver.status.problem = Some(failure.problem.clone());
                tables.mark_failing(to, now)?;
                given_up = tables.delete_failing_since(to, now.minus(PATIENCE))?;
                receiver.note_given_up(given_up, now);
            }
            tables.save_receiver(&receiver).map(|()| given_up)
        })
    }
}

fn due(tables: Tables, receiver: &Receiver, now: Timestamp, most: u32) -> Result<Vec<Event>> {
    if receiver.free_at > now { Ok(Vec::new()) } else { tables.due_events(&receiver.id, now, most) }
}

fn pause_after(earlier_failures: u32) -> Duration {
    FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(earlier_failures)).min(LONGEST_PAUSE)
}
