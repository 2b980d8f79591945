//! Trying again, with exponential backoff and jitter.

use std::time::Duration;

use serde_json::Value;

use crate::{Deadline, Failure};

/// The key in `details` that lists the attempts.
const ATTEMPTS: &str = "attempts";
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

/// Marks an error that has been given up on, so that an outer retry does not start over.
pub(crate) struct Exhausted;

/// How often to try, and how long to wait in between. By default 3 attempts, from 1 s.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Retry {
    max_attempts: u32,
    /// The pauses that were given. After the last, each is `growth` times the one before.
    pauses: Vec<Duration>,
    growth: u32,
    seed: Option<u64>,
}

/// Which attempt this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attempt {
    number: u32,
    is_last: bool,
}

impl Attempt {
    /// Counted from 1.
    pub fn number(self) -> u32 {
        self.number
    }

    /// Whether no other will follow it.
    pub fn is_last(self) -> bool {
        self.is_last
    }
}

impl Default for Retry {
    fn default() -> Self {
        Self { max_attempts: 3, pauses: vec![Duration::from_secs(1)], growth: 2, seed: None }
    }
}

impl Retry {
    /// How many attempts to make in all. One is always made.
    pub fn max_attempts(self, max_attempts: u32) -> Self {
        Self { max_attempts, ..self }
    }

    /// The first pause, or the first few. Later ones double, up to a minute.
    pub fn backoff(self, pauses: impl IntoIterator<Item = Duration>) -> Self {
        Self { pauses: pauses.into_iter().collect(), ..self }
    }

    /// Keeps later pauses as long as the last one given.
    pub fn without_growth(self) -> Self {
        Self { growth: 1, ..self }
    }

    /// Makes the jitter the same in every run.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Runs `work` until it succeeds, may not be repeated, or attempts or time run out.
    ///
    /// A pause is never shorter than the error's `retry_after`, and none is begun that
    /// would end after `deadline`. An attempt is not cut short: only `work` knows what that would
    /// mean, so it must keep the deadline itself. The last error lists all in `details.attempts`.
    pub async fn run<T, F>(
        &self,
        deadline: Deadline,
        mut work: impl FnMut(Attempt) -> F,
    ) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let mut random = self.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
        let mut tried: Vec<Value> = Vec::new();
        let mut number = 1;
        loop {
            let is_last = number >= self.max_attempts;
            let mut failure = match work(Attempt { number, is_last }).await {
                Ok(done) => return Ok(done),
                Err(failure) if failure.error.extension::<Exhausted>().is_some() => {
                    return Err(failure);
                }
                Err(failure) => failure,
            };
            tried.push(failure.record("attempt", number));

            // Within a quarter either way, so that callers that failed together do not return so.
            let jittered = self.pause_after(number) * random.u32(750..=1250) / 1000;
            let pause = jittered.max(failure.error.retry_after().unwrap_or_default());
            if is_last || !failure.may_repeat || !deadline.outlasts(pause) {
                if failure.error.retryable || number > 1 {
                    failure.error =
                        failure.error.with_detail(ATTEMPTS, tried).with_extension(Exhausted);
                }
                return Err(failure);
            }
            tokio::time::sleep(pause).await;
            number += 1;
        }
    }

    fn pause_after(&self, attempt: u32) -> Duration {
        let given = self.pauses.iter().zip(1..=attempt).last();
        let (pause, from) = given.unwrap_or((&Duration::ZERO, attempt));
        pause.saturating_mul(self.growth.saturating_pow(attempt - from)).min(LONGEST_PAUSE)
    }
}

#[cfg(test)]
mod tests;
