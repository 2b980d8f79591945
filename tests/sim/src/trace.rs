//! The story of one seed, a line for each event. Keeping it changes nothing that happens.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::time::Duration;

use anyhow::Result;
use ledger::{Ledger, Session, SessionId, State};

use crate::scenario::Scenario;

pub(crate) struct Trace {
    pub(crate) lines: Vec<String>,
    /// How each session was last described.
    sessions: BTreeMap<SessionId, String>,
    /// Those that had not ended then.
    live: BTreeSet<SessionId>,
    /// The last audit record that was read.
    read: i64,
}

impl Trace {
    pub(crate) fn new(scenario: &Scenario) -> Self {
        let (sessions, live, read) = Default::default();
        Self { lines: vec![scenario.to_string()], sessions, live, read }
    }

    pub(crate) fn note(&mut self, now: Duration, event: impl Display) {
        self.lines.push(format!("{:>4}.{:03}  {event}", now.as_secs(), now.subsec_millis()));
    }

    /// Only a session that was live, or that a new audit record names, can have changed.
    pub(crate) fn note_changes(&mut self, now: Duration, ledger: &Ledger) -> Result<()> {
        // A ledger that was restored or lost has fewer records.
        if ledger.audit_records((self.read - 1).max(0), 1)?.is_empty() {
            self.read = 0;
        }
        let records = ledger.audit_records(self.read, u32::MAX)?;
        self.read = records.last().map_or(self.read, |last| last.seq);
        let mut ids = std::mem::take(&mut self.live);
        ids.extend(records.iter().filter_map(|it| it.facts["id"].as_str()).map(SessionId::new));
        for id in ids {
            let Some(session) = ledger.session(&id)? else { continue };
            self.live.extend(session.state.is_live().then_some(id));
            let state = describe(&session);
            if self.sessions.get(&session.id) != Some(&state) {
                let key = session.key.as_ref().map_or("", |key| key.as_str());
                self.note(now, format_args!("ledger {} ({key}) is {state}", session.id));
                self.sessions.insert(session.id, state);
            }
        }
        Ok(())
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
