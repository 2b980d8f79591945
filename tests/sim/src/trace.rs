//! The story of one seed, a line for each event. Keeping it changes nothing that happens.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use ledger::{Session, SessionId, State};

use crate::scenario::Scenario;

pub(crate) struct Trace {
    pub(crate) lines: Vec<String>,
    /// How each session was last described.
    sessions: BTreeMap<SessionId, String>,
}

impl Trace {
    pub(crate) fn new(scenario: &Scenario) -> Self {
        Self { lines: vec![scenario.to_string()], sessions: BTreeMap::new() }
    }

    pub(crate) fn note(&mut self, now: Duration, event: impl Display) {
        self.lines.push(format!("{:>4}.{:03}  {event}", now.as_secs(), now.subsec_millis()));
    }

    pub(crate) fn note_changes(&mut self, now: Duration, sessions: Vec<Session>) {
        for session in sessions {
            let state = describe(&session);
            if self.sessions.get(&session.id) != Some(&state) {
                let key = session.key.as_ref().map_or("", |key| key.as_str());
                self.note(now, format_args!("ledger {} ({key}) is {state}", session.id));
                self.sessions.insert(session.id, state);
            }
        }
    }
}

fn describe(Session { state, attempts, .. }: &Session) -> String {
    let detail = match state {
        State::Ready { authorization: Some(authorization) } => {
            format!(", authorized by {} call(s)", authorization.calls)
        }
        State::Submitted { attempt } => {
            let doubt = attempt.doubt.as_ref().map(|why| format!(", in doubt: {why}"));
            format!(", attempt {attempts} is {:.8}{}", attempt.signature, doubt.unwrap_or_default())
        }
        State::Settled { landing, .. } => format!(" at a cost of {}", landing.cost.total()),
        State::Failed { error } | State::Reverted { error, .. } => format!(": {}", error.message),
        _ => String::new(),
    };
    format!("{}{detail}", state.status())
}
