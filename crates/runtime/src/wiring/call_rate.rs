//! Each agent's recent calls, in a window that slides.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use policy::Rate;

/// Calls within one such part of the window are kept as one entry, whatever the rate allows.
const PARTS: u32 = 1000;

#[derive(Default)]
pub(super) struct CallRates {
    by_agent: HashMap<String, Window>,
}

#[derive(Default)]
struct Window {
    /// The oldest first.
    bursts: VecDeque<Burst>,
    /// Of all the bursts.
    calls: u64,
}

/// Calls that leave the window together, when the last of them does.
struct Burst {
    first: Instant,
    last: Instant,
    calls: u64,
}

impl CallRates {
    /// Counts a call, or says how long until one would fit. A refused call does not count.
    pub(super) fn count(&mut self, agent: &str, rate: Rate, now: Instant) -> Result<(), Duration> {
        let time_left = |burst: &Burst| rate.window.saturating_sub(now.duration_since(burst.last));
        if !self.by_agent.contains_key(agent) {
            self.by_agent
                .retain(|_, it| it.bursts.back().is_some_and(|it| !time_left(it).is_zero()));
        }
        let Window { bursts, calls } = self.by_agent.entry(agent.to_owned()).or_default();
        while let Some(burst) = bursts.pop_front_if(|burst| time_left(burst).is_zero()) {
            *calls -= burst.calls;
        }
        // A limit that was just lowered needs more than the oldest to leave.
        let (mut left, mut wait) = (*calls, None);
        for burst in bursts.iter() {
            if left < rate.count.into() {
                break;
            }
            (left, wait) = (left - burst.calls, Some(time_left(burst)));
        }
        wait.map_or(Ok(()), Err)?;
        *calls += 1;
        match bursts.back_mut() {
            Some(burst) if now.duration_since(burst.first) < rate.window / PARTS => {
                (burst.last, burst.calls) = (now, burst.calls + 1);
            }
            _ => bursts.push_back(Burst { first: now, last: now, calls: 1 }),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
