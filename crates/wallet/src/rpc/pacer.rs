//! Keeping to the rate that an endpoint allows, which is learnt from its 429s.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

/// Providers count requests by the second.
pub(super) const PERIOD: Duration = Duration::from_secs(1);
/// After this long without a 429, requests are no longer spaced at all.
const MEMORY: Duration = Duration::from_mins(5);
/// Each time that so many are answered in a row, the rate is tried a tenth higher.
const RAISE_AFTER: u32 = 5;

/// Spaces one kind of request. It adds no wait until the endpoint has refused one.
pub(super) struct Pacer {
    /// It never slows below so many in a period. A refusal may be the doing of another process, or
    /// of chance, and come when this one has asked for next to nothing.
    least: u32,
    /// Those who wait take their turns in order. One who leaves uses none.
    line: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// When each request of the last period was answered.
    answered: VecDeque<Instant>,
    limit: Option<Limit>,
}

#[derive(Clone, Copy)]
struct Limit {
    interval: Duration,
    next_turn: Instant,
    refused_at: Instant,
    answered_since_raise: u32,
}

impl Pacer {
    pub(super) fn new(least: u32) -> Self {
        Self { least, line: tokio::sync::Mutex::default(), state: Mutex::default() }
    }
    /// Waits until a request may be made.
    pub(super) async fn turn(&self) {
        let _first = self.line.lock().await;
        // A refusal meanwhile can put the turn off.
        while let Some(later) = self.take_turn() {
            sleep_until(later).await;
        }
    }

    /// When to ask again, unless it is now.
    fn take_turn(&self) -> Option<Instant> {
        let (mut state, now) = (self.state(), Instant::now());
        state.limit.take_if(|limit| now > limit.refused_at + MEMORY);
        let limit = state.limit.as_mut()?;
        if now < limit.next_turn {
            return Some(limit.next_turn);
        }
        limit.next_turn = now + limit.interval;
        None
    }

    pub(super) fn note_answer(&self) {
        let (mut state, now) = (self.state(), Instant::now());
        state.forget_old_answers(now);
        state.answered.push_back(now);
        // A refusal is quicker than an answer, so it is heard before those of its own burst.
        let interval = state.interval(self.least);
        let Some(limit) = &mut state.limit else { return };
        if now < limit.refused_at + PERIOD {
            limit.interval = limit.interval.min(interval);
            return;
        }
        limit.answered_since_raise += 1;
        if limit.answered_since_raise == RAISE_AFTER {
            (limit.interval, limit.answered_since_raise) = (limit.interval * 10 / 11, 0);
        }
    }

    /// From `pause` on, it asks a little less often than the endpoint has just been answering.
    pub(super) fn note_refusal(&self, pause: Duration) {
        let (mut state, now) = (self.state(), Instant::now());
        state.forget_old_answers(now);
        let interval = state.interval(self.least);
        state.limit = Some(Limit {
            interval,
            next_turn: now + pause,
            refused_at: now,
            answered_since_raise: 0,
        });
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn interval(&self, least: u32) -> Duration {
        PERIOD * 11 / 10 / u32::try_from(self.answered.len()).unwrap_or(u32::MAX).max(least)
    }
    fn forget_old_answers(&mut self, now: Instant) {
        while self.answered.pop_front_if(|at| now > *at + PERIOD).is_some() {}
    }
}
