//! How much clients may ask of one server.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::refusal::Refusal;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) listener: listener::Limits,
    pub(crate) body_bytes: usize,
    pub(crate) body_time: Duration,
    pub(crate) requests: Quota,
    pub(crate) streams: Quota,
    /// How often the token of an open stream is looked up again.
    pub(crate) recheck: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // Below the usual limit of 1024 open files, so that payments still reach their ledger.
            listener: listener::Limits::new(768),
            body_bytes: 4 << 20,
            body_time: Duration::from_secs(30),
            requests: Quota { in_all: 256, each_agent: 64 },
            streams: Quota { in_all: 256, each_agent: 32 },
            recheck: Duration::from_secs(2),
        }
    }
}

/// How many of something there may be at once. No one agent can take them all.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quota {
    pub(crate) in_all: usize,
    pub(crate) each_agent: usize,
}

/// The places of one [`Quota`].
pub(super) struct Places {
    what: &'static str,
    quota: Quota,
    taken: Mutex<HashMap<String, usize>>,
}

/// Given back when it is dropped.
pub(super) struct Place {
    places: Arc<Places>,
    agent: String,
}

impl Places {
    pub(super) fn new(what: &'static str, quota: Quota) -> Arc<Self> {
        Arc::new(Self { what, quota, taken: Mutex::default() })
    }

    pub(super) fn take(self: &Arc<Self>, agent: &str) -> Result<Place, Refusal> {
        let (what, Quota { in_all, each_agent }) = (self.what, self.quota);
        let mut taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        if taken.get(agent).is_some_and(|&own| own >= each_agent) {
            return Err(Refusal::AgentBusy { what, limit: each_agent });
        }
        if taken.values().sum::<usize>() >= in_all {
            return Err(Refusal::ServerBusy { what, limit: in_all });
        }
        *taken.entry(agent.to_owned()).or_default() += 1;
        Ok(Place { places: Arc::clone(self), agent: agent.to_owned() })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut taken = self.places.taken.lock().unwrap_or_else(PoisonError::into_inner);
        match taken.get_mut(&self.agent) {
            Some(own @ 2..) => *own -= 1,
            _ => drop(taken.remove(&self.agent)),
        }
    }
}
