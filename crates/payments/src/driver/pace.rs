//! How often a driver troubles the cluster.

use std::time::Duration;

use ledger::{Attempt, TxSignature};
use tokio::time::Instant;

use crate::deadline::Deadline;

const FIRST_PAUSE: Duration = Duration::from_millis(40);
const LONGEST_PAUSE: Duration = Duration::from_millis(800);
/// Nodes drop transactions under load, so one that has not been seen is sent again this often.
const RESEND_INTERVAL: Duration = Duration::from_secs(2);
/// How long a call goes on after the endpoints begin to fail, in case only a reply was lost.
const PATIENCE_WITH_FAULTS: Duration = Duration::from_secs(1);

/// Keeps a driver from pestering the cluster, and says when it should stop waiting.
#[derive(Default)]
pub(super) struct Pace {
    next_pause: Duration,
    last_send: Option<(TxSignature, Instant)>,
    faulty_since: Option<Instant>,
}

impl Pace {
    pub(super) fn may_send(&mut self, attempt: &Attempt) -> bool {
        let just_sent = (self.last_send.as_ref())
            .is_some_and(|(sent, at)| *sent == attempt.signature && at.elapsed() < RESEND_INTERVAL);
        if !just_sent {
            self.last_send = Some((attempt.signature.clone(), Instant::now()));
        }
        !just_sent
    }

    pub(super) fn note_fault(&mut self) {
        self.faulty_since.get_or_insert_with(Instant::now);
    }

    pub(super) fn note_recovery(&mut self) {
        self.faulty_since = None;
    }

    /// How long to wait before the next look at the cluster. `None` if there should be none.
    pub(super) fn pause(&mut self, deadline: Deadline) -> Option<Duration> {
        let pause = self.next_pause;
        self.next_pause = (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        let is_patient = self.faulty_since.is_none_or(|at| at.elapsed() < PATIENCE_WITH_FAULTS);
        (is_patient && deadline.outlasts(pause)).then_some(pause)
    }
}
