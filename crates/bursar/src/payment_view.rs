//! A payment as the operator sees it.

use ledger::{Attempt, Session};
use payments::{PurchaseEntry, Resources};
use serde_json::{Value, json};

use crate::advice::Commands;
use crate::elapsed::{since, span};

/// What the operator should do about a payment that has not ended.
pub(crate) struct Remedy {
    pub(crate) advice: String,
    pub(crate) commands: Vec<String>,
}

impl Remedy {
    /// Only a payment that this project's `resources` govern can be signed from here.
    pub(crate) fn of(session: &Session, resources: &dyn Resources, commands: &Commands) -> Self {
        let remedy = payments::advice::Remedy::of(session, resources.governs(session));
        let line = |it: &String| {
            if remedy.is_elsewhere { format!("bursar {it}") } else { commands.line(it) }
        };
        Self { commands: remedy.commands.iter().map(line).collect(), advice: remedy.advice }
    }
}

/// One line. It quotes an agent's name, so it must be made printable before it is shown.
pub(crate) fn summary(session: &Session) -> String {
    let Session { id, terms, payee, agent, created_at, .. } = session;
    let age = span(since(*created_at));
    let seller = terms.kind.request().map(|it| format!(" for a purchase from {}", it.host));
    let seller = seller.unwrap_or_default();
    format!("{id}: {} to {payee}{seller}, opened {age} ago by `{agent}`", terms.amount)
}

pub(crate) fn signature_line(session: &Session) -> String {
    match session.state.attempt() {
        Some(attempt @ Attempt { signature, .. }) if attempt.transaction() != Some(signature) => {
            match attempt.transaction() {
                Some(id) => {
                    format!("The seller names it {id}. Its second signature is {signature}")
                }
                None => format!("Its id is not known. Its second signature is {signature}"),
            }
        }
        Some(attempt) => format!("Its signature is {}", attempt.signature),
        None => "It is authorized and not signed.".to_owned(),
    }
}

/// Whether a purchase was delivered, and what the seller answered.
pub(crate) fn delivery(purchase: &PurchaseEntry) -> String {
    let answer = purchase.status_code.map_or("no response".to_owned(), |it| format!("HTTP {it}"));
    format!("{} ({answer})", if purchase.delivered { "yes" } else { "no" })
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
        "tx_signature": session.state.attempt().and_then(Attempt::transaction),
        "purchase": PurchaseEntry::of(session),
        "undecidable": session.state.doubt(),
    })
}
