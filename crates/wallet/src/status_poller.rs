//! One request for the outcomes of all the transactions that callers are waiting on.

use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use errors_core::Result;
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::{Sent, TxOutcome};

/// How long a look is followed by no other, for each caller in it but the first. That gives its
/// callers time to come back for the next, and does not hold up one who stays alone.
const REST_FOR_EACH: Duration = Duration::from_millis(5);
const LONGEST_REST: Duration = Duration::from_millis(50);

/// The next look at the cluster, and who is waiting for it.
#[derive(Default)]
pub(crate) struct StatusPoller(Mutex<Next>);

#[derive(Default)]
struct Next {
    number: u64,
    waiting: Vec<Waiter>,
    /// When the look before began, and how many callers shared it.
    last: Option<(Instant, u32)>,
    /// How long it is followed by no other. That shrinks by steps, since among many payments a
    /// look with one caller would otherwise let each that follows ask alone.
    rest: Duration,
}

type Waiter = (Sent, oneshot::Sender<Result<TxOutcome>>);

impl StatusPoller {
    /// The number of the look that `waiter` is now in, and when this caller would have it begin.
    pub(crate) fn join(&self, waiter: Waiter, pause: Duration) -> (u64, Instant) {
        let (mut next, now) = (self.next(), Instant::now());
        next.waiting.retain(|(_, sender)| !sender.is_closed());
        next.waiting.push(waiter);
        let (began, callers) = next.last.unwrap_or((now, 1));
        (next.number, (began + next.rest).max(now + pause / callers))
    }

    /// Those who wait for look `number`, unless another of them has begun it.
    pub(crate) fn begin(&self, number: u64) -> Option<Vec<Waiter>> {
        let mut next = Some(self.next()).filter(|next| next.number == number)?;
        let callers = u32::try_from(next.waiting.len()).unwrap_or(u32::MAX);
        let rest = (REST_FOR_EACH * callers.saturating_sub(1)).min(LONGEST_REST);
        let rest = rest.max(next.rest.saturating_sub(REST_FOR_EACH));
        let last = Some((Instant::now(), callers));
        let after = Next { number: number + 1, waiting: Vec::new(), last, rest };
        Some(mem::replace(&mut *next, after).waiting)
    }

    fn next(&self) -> MutexGuard<'_, Next> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
