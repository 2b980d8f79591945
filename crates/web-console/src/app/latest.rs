//! The last answer to a question that may be slow, so that no page waits for the next.

use std::sync::Arc;
use std::time::Duration;

use errors_core::{ErrorCode, Result, ToolChainError};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout};

/// How long the page that sets a question off waits, in case the answer is quick.
const MOMENT: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) struct Latest<T> {
    /// With the time from which it ages.
    answer: watch::Sender<Option<(Instant, Result<T>)>>,
    asking: Arc<Mutex<()>>,
}

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self { answer: watch::Sender::new(None), asking: Arc::default() }
    }
}

impl<T: Clone + Send + Sync + 'static> Latest<T> {
    /// The last answer, or `None` while there is none recent enough to show. Once it is older than
    /// `lifetime`, `ask` is run in the background, one at a time.
    pub(super) async fn get(
        &self,
        lifetime: Duration,
        ask: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Option<Result<T>> {
        if self.younger_than(lifetime).is_none()
            && let Ok(turn) = Arc::clone(&self.asking).try_lock_owned()
        {
            let answer = self.answer.clone();
            let asking = tokio::spawn(async move {
                let silence = || ToolChainError::new(ErrorCode::Timeout, "There was no answer");
                let began = Instant::now();
                let outcome = timeout(PATIENCE, ask).await.unwrap_or_else(|_| Err(silence()));
                // An answer with no lifetime is asked for by every page, and long work would keep a core busy.
                let is_long =
                    |took: &Duration| lifetime.is_zero() && *took > MOMENT && outcome.is_ok();
                let rest =
                    (Some(began.elapsed()).filter(is_long).unwrap_or_default() * 5).min(PATIENCE);
                answer.send_replace(Some((Instant::now() + rest, outcome)));
                drop(turn);
            });
            timeout(MOMENT, asking).await.ok();
        }
        self.younger_than(lifetime + PATIENCE * 2)
    }

    fn younger_than(&self, age: Duration) -> Option<Result<T>> {
        let answer = self.answer.borrow();
        answer
            .as_ref()
            .filter(|(at, _)| Instant::now() < *at + age)
            .map(|(_, outcome)| outcome.clone())
    }
}

#[cfg(test)]
mod tests;
