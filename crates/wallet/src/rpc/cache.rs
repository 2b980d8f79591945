//! An answer that concurrent callers fetch once and keep for a while.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::RequestFailure;

/// A stretch of time in which a node is taken to be one and the same. Answers end with it.
#[derive(Clone, Default)]
pub(super) struct Generation(Arc<AtomicU64>);

impl Generation {
    pub(super) fn end(&self) {
        self.0.fetch_add(1, Ordering::AcqRel);
    }

    fn number(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }
}

pub(super) struct Cached<T> {
    lifetime: Duration,
    generation: Generation,
    /// Held for the whole of a fetch.
    last: Mutex<Option<Fetched<T>>>,
    /// How many fetches have ended. Written only under the lock.
    fetches: AtomicU64,
}

struct Fetched<T> {
    asked_at: Instant,
    generation: u64,
    outcome: Result<T, RequestFailure>,
}

impl<T: Clone> Cached<T> {
    pub(super) fn new(lifetime: Duration, generation: &Generation) -> Self {
        Self {
            lifetime,
            generation: generation.clone(),
            last: Mutex::new(None),
            fetches: AtomicU64::new(0),
        }
    }

    /// The kept answer, or the outcome of the fetch in flight, or that of `fetch`.
    ///
    /// A failure is not kept, but those who waited for it share it. Otherwise each would wait out
    /// a timeout of its own, one after another.
    pub(super) async fn get(
        &self,
        fetch: impl Future<Output = Result<T, RequestFailure>>,
    ) -> Result<T, RequestFailure> {
        let on_arrival = self.fetches.load(Ordering::Acquire);
        let mut last = self.last.lock().await;
        let waited_for_it = self.fetches.load(Ordering::Acquire) != on_arrival;
        if let Some(last) =
            last.as_ref().filter(|it| waited_for_it || self.is_good(it, self.lifetime))
        {
            return last.outcome.clone();
        }
        let (asked_at, generation) = (Instant::now(), self.generation.number());
        let outcome = fetch.await;
        *last = Some(Fetched { asked_at, generation, outcome: outcome.clone() });
        self.fetches.fetch_add(1, Ordering::Release);
        outcome
    }

    /// The last answer, even past its lifetime, if it was asked for within `age`.
    pub(super) async fn within(&self, age: Duration) -> Option<T> {
        self.last.lock().await.as_ref().filter(|it| self.is_good(it, age))?.outcome.clone().ok()
    }

    fn is_good(&self, fetched: &Fetched<T>, age: Duration) -> bool {
        let Fetched { asked_at, generation, outcome } = fetched;
        outcome.is_ok() && *generation == self.generation.number() && asked_at.elapsed() < age
    }

    /// Drops the kept answer if it is `stale`, and not a newer one that another caller fetched.
    pub(super) async fn forget(&self, stale: &T)
    where
        T: PartialEq,
    {
        self.last
            .lock()
            .await
            .take_if(|last| last.outcome.as_ref().is_ok_and(|kept| kept == stale));
    }
}
