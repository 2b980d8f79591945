//! A payment as the operator sees it.

use std::time::Duration;

use ledger::{Clock, Session, SystemClock};
use policy::Timestamp;
use serde_json::{Value, json};

use crate::advice::Commands;

/// What the operator should do about a payment that has not ended.
pub(crate) struct Remedy {
    pub(crate) advice: String,
    pub(crate) commands: Vec<String>,
}

impl Remedy {
    /// `origin` is this project's. Only its own payments can be signed from here.
    pub(crate) fn of(session: &Session, origin: &str, commands: &Commands) -> Self {
        if let Some(why) = session.state.doubt() {
            let resolve = |ruling| {
                commands.line(&format!("payments resolve {} {ruling} --reason TEXT", session.id))
            };
            return Self {
                advice: format!(
                    "It stays held, because {why}. Look its signature up on a node that has the \
                     full history, then record what you found (`--not-paid` lets the agent pay again):"
                ),
                commands: vec![resolve("--paid"), resolve("--not-paid")],
            };
        }
        let (advice, command) = if session.origin == origin {
            ("It ends while any server runs, or with:", commands.line("reconcile"))
        } else {
            let advice = "Another project opened it, and only that one can sign. Run there:";
            (advice, "bursar reconcile".to_owned())
        };
        Self { advice: advice.to_owned(), commands: vec![command] }
    }
}

/// One line. It quotes an agent's name, so it must be made printable before it is shown.
pub(crate) fn summary(session: &Session) -> String {
    let Session { id, terms, payee, agent, created_at, .. } = session;
    let age = span(since(*created_at));
    format!("{id}: {} to {payee}, opened {age} ago by `{agent}`", terms.amount)
}

pub(crate) fn signature_line(session: &Session) -> String {
    match session.state.attempt() {
        Some(attempt) => format!("Its signature is {}", attempt.signature),
        None => "It is authorized and not signed.".to_owned(),
    }
}

pub(crate) fn as_json(session: &Session) -> Value {
    json!({
        "session_id": session.id,
        "status": session.state.status(),
        "agent": session.agent,
        "amount": session.terms.amount.to_string(),
        "recipient_address": session.payee,
        "created_at": session.created_at,
        "attempts": session.attempts,
        "tx_signature": session.state.attempt().map(|attempt| &attempt.signature),
        "undecidable": session.state.doubt(),
    })
}

/// How long ago `moment` was by this machine's clock, or zero if it is yet to come.
pub(crate) fn since(moment: Timestamp) -> Duration {
    let millis = SystemClock.now().millis().saturating_sub(moment.millis());
    Duration::from_millis(millis.try_into().unwrap_or(0))
}

/// A length of time, to the nearest whole unit below it.
pub(crate) fn span(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
