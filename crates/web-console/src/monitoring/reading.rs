//! One question to the ledger, a signer or a node, shared by all who want its answer.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use errors_core::ErrorCode;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

/// How long an answer is given out again, a failure too.
const LIFETIME: Duration = Duration::from_secs(5);
/// Enough for a second endpoint to overtake one that hangs, and well within a scrape's 10 s.
const PATIENCE: Duration = Duration::from_secs(3);

/// An error's message can name a file or a URL, so only its code is kept.
pub(super) type Outcome<T> = Result<T, ErrorCode>;

/// At most one question is ever under way, however long it hangs and however many ask.
pub(super) struct Reading<T>(Mutex<Option<Question<T>>>);

#[derive(Clone)]
struct Question<T> {
    asked_at: Instant,
    answer: watch::Receiver<Option<(Instant, Outcome<T>)>>,
}

impl<T> Default for Reading<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone + Send + Sync + 'static> Reading<T> {
    /// A recent answer, or that of `ask`, or `TIMEOUT`.
    pub(super) async fn get(
        &self,
        ask: impl Future<Output = errors_core::Result<T>> + Send + 'static,
    ) -> Outcome<T> {
        let Question { asked_at, mut answer } = {
            let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            last.take_if(|question| question.is_stale());
            last.get_or_insert_with(|| Question::put(ask)).clone()
        };
        match timeout_at(asked_at + PATIENCE, answer.wait_for(Option::is_some)).await {
            Ok(answer) => (answer.ok().and_then(|answer| answer.clone()))
                .map_or(Err(ErrorCode::InternalError), |(_, outcome)| outcome),
            Err(_) => Err(ErrorCode::Timeout),
        }
    }
}

impl<T: Send + Sync + 'static> Question<T> {
    /// In a task of its own, since work on the ledger goes on when its future is dropped.
    fn put(ask: impl Future<Output = errors_core::Result<T>> + Send + 'static) -> Self {
        let (sender, answer) = watch::channel(None);
        tokio::spawn(async move {
            let outcome = ask.await.map_err(|error| error.code);
            sender.send_replace(Some((Instant::now(), outcome)));
        });
        Self { asked_at: Instant::now(), answer }
    }

    fn is_stale(&self) -> bool {
        let has_ended = self.answer.has_changed().is_err();
        // One that has ended with no answer has panicked.
        self.answer.borrow().as_ref().map_or(has_ended, |(at, _)| at.elapsed() >= LIFETIME)
    }
}

#[cfg(test)]
mod tests;
