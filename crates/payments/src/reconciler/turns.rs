//! Which payments a reconciler sees to next.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ledger::{Session, SessionId};
use tokio::time::Instant;

/// A call in another process is probably about to finish a payment that is new to a reconciler.
const HEAD_START: Duration = Duration::from_secs(1);
/// How often the cluster is asked about a payment, and its bytes are sent again.
pub(super) const TURN_INTERVAL: Duration = Duration::from_secs(2);
/// The same for a payment that the cluster cannot decide, which may stay so for days. It grows to a
/// tenth of the time for which this reconciler has known the payment.
const DOUBT_INTERVAL: Duration = Duration::from_secs(8);
const LONGEST_DOUBT_INTERVAL: Duration = Duration::from_mins(5);

pub(super) struct Turns {
    by_session: BTreeMap<SessionId, Turn>,
    /// How many payments a pass may take. An endpoint that allows a few requests a second would
    /// never finish answering for hundreds at once.
    most: usize,
    /// How many the last pass that had any took.
    taken: usize,
}

#[derive(Clone, Copy)]
struct Turn {
    known_since: Instant,
    at: Instant,
}

impl Turns {
    pub(super) fn new() -> Self {
        Self { by_session: BTreeMap::new(), most: usize::MAX, taken: usize::MAX }
    }

    /// Of `sessions`, those whose turn it is, the longest waiting first. One that a call is
    /// working on lets its turn go by.
    pub(super) fn take(
        &mut self,
        sessions: &[Session],
        has_call: impl Fn(&SessionId) -> bool,
    ) -> BTreeSet<SessionId> {
        let now = Instant::now();
        let mut turns = Vec::from_iter(sessions.iter().map(|session| {
            let has_waited = session.approval.is_some() || session.terms.execute_at.is_some();
            let first =
                Turn { known_since: now, at: if has_waited { now } else { now + HEAD_START } };
            (session, self.by_session.get(&session.id).copied().unwrap_or(first))
        }));
        turns.sort_by_key(|(_, turn)| turn.at);
        let mut taken = BTreeSet::new();
        for (session, turn) in &mut turns {
            if turn.at <= now && taken.len() < self.most {
                turn.at = now + interval(session, now - turn.known_since);
                taken.extend((!has_call(&session.id)).then(|| session.id.clone()));
            }
        }
        self.by_session = turns.into_iter().map(|(it, turn)| (it.id.clone(), turn)).collect();
        if !taken.is_empty() {
            self.taken = taken.len();
        }
        taken
    }

    pub(super) fn note_slow_pass(&mut self) {
        self.most = self.most.min(self.taken).div_ceil(2);
    }

    pub(super) fn note_quick_pass(&mut self) {
        self.most = self.most.saturating_mul(2);
    }
}

fn interval(session: &Session, known_for: Duration) -> Duration {
    match session.state.doubt() {
        Some(_) => (known_for / 10).clamp(DOUBT_INTERVAL, LONGEST_DOUBT_INTERVAL),
        None => TURN_INTERVAL,
    }
}
