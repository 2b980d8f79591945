//! An answer that concurrent callers fetch once and keep for a while.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Fault;

pub(super) struct Cached<T> {
    lifetime: Duration,
    /// The last outcome, and when it was asked for. Held for the whole of a fetch.
    last: Mutex<Option<(Instant, Result<T, Fault>)>>,
    /// How many fetches have ended. Written only under the lock.
    fetches: AtomicU64,
}

impl<T: Clone> Cached<T> {
    pub(super) fn new(lifetime: Duration) -> Self {
        Self { lifetime, last: Mutex::new(None), fetches: AtomicU64::new(0) }
    }

    /// The kept answer, or the outcome of the fetch in flight, or that of `fetch`.
    ///
    /// A failure is not kept, but those who waited for it share it. Otherwise each would wait out
    /// a timeout of its own, one after another.
    pub(super) async fn get(
        &self,
        fetch: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let on_arrival = self.fetches.load(Ordering::Acquire);
        let mut last = self.last.lock().await;
        if let Some((asked_at, outcome)) = &*last {
            let waited_for_it = self.fetches.load(Ordering::Acquire) != on_arrival;
            if waited_for_it || (outcome.is_ok() && asked_at.elapsed() < self.lifetime) {
                return outcome.clone();
            }
        }
        let asked_at = Instant::now();
        let outcome = fetch.await;
        *last = Some((asked_at, outcome.clone()));
        self.fetches.fetch_add(1, Ordering::Release);
        outcome
    }

    /// Drops the kept answer if it is `stale`, and not a newer one that another caller fetched.
    pub(super) async fn forget(&self, stale: &T)
    where
        T: PartialEq,
    {
        self.last.lock().await.take_if(|(_, kept)| kept.as_ref().is_ok_and(|kept| kept == stale));
    }
}
