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
        if let Some(why) = session.state.doubt() {
            let resolve = |resolution| {
                commands
                    .line(&format!("payments resolve {} {resolution} --reason TEXT", session.id))
            };
            let has_sequence = session.sequence.is_some();
            if has_sequence && session.state.attempt().is_some_and(|it| !it.was_rolled_back) {
                return Self {
                    advice: format!(
                        "It stays held, because {why}. Run the first of these. If it is still held, \
                         search the wallet's transactions for the memo {}, since another copy of \
                         the ledger may have signed it again. Then record what you found \
                         (`--not-paid` lets the agent pay again):",
                        session.id
                    ),
                    commands: vec![
                        commands.line("ledger recover"),
                        resolve("--paid"),
                        resolve("--not-paid"),
                    ],
                };
            }
            let search = match session.state.attempt().and_then(|it| it.sponsored.as_ref()) {
                Some(it) => format!("Search the transactions of {} for that signature", it.account),
                None => "Look its signature up".to_owned(),
            };
            return Self {
                advice: format!(
                    "It stays held, because {why}. {search} on a node that has the \
                     full history, then record what you found (`--not-paid` lets the agent pay again):"
                ),
                commands: vec![resolve("--paid"), resolve("--not-paid")],
            };
        }
        let (advice, command) = if !session.terms.kind.runs_unattended() {
            let advice = "The seller can take it until it expires. Either end is recorded while \
                          any server runs, or with:";
            (advice, commands.line("reconcile"))
        } else if resources.governs(session) {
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
