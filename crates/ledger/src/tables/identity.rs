//! What two sessions must share to be taken for one payment.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{IdempotencyKey, Purchase, Session};

/// One of the ways in which a session can repeat another of its agent's.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Key(IdempotencyKey),
    /// An invoice, or the references of a link.
    Reference(String),
    /// Two that are alike are different payments if both have a reference.
    Likeness {
        likeness: String,
        has_reference: bool,
    },
}

impl Identity {
    pub(crate) fn all_of(session: &Session) -> Vec<Self> {
        Self::with_likenesses(session, &[has_reference(session)])
    }

    /// Those of the sessions that `session` would repeat.
    pub(crate) fn rivals_of(session: &Session, checks_likeness: bool) -> Vec<Self> {
        let alike: &[bool] = if has_reference(session) { &[false] } else { &[false, true] };
        Self::with_likenesses(session, if checks_likeness { alike } else { &[] })
    }

    fn with_likenesses(session: &Session, alike: &[bool]) -> Vec<Self> {
        let references =
            [invoice(session), link(session)].into_iter().flatten().map(Self::Reference);
        let alike = alike
            .iter()
            .map(|&has_reference| Self::Likeness { likeness: likeness(session), has_reference });
        session.key.clone().map(Self::Key).into_iter().chain(references).chain(alike).collect()
    }
}

pub(super) fn likeness(session: &Session) -> String {
    let (agent, terms) = (&session.agent, &session.terms);
    let shared = match terms.kind.request() {
        Some(Purchase { method, url, origin, body, .. }) => {
            json!([agent, method, url, origin, body])
        }
        None => {
            let meter = terms.amount.asset().meter().to_string();
            let mut shared = vec![
                json!(session.payee),
                json!(meter),
                json!(terms.amount.units()),
                json!(agent),
                json!(terms.execute_at),
            ];
            // One address may take deposits for many people, and many orders of one price.
            shared.extend(terms.public_memo().map(|memo| json!(memo)));
            shared.extend(link(session).map(|link| json!([link])));
            shared.into()
        }
    };
    digest(&shared)
}

pub(super) fn invoice(session: &Session) -> Option<String> {
    session.terms.invoice().map(|invoice| format!("{} {invoice}", session.payee))
}

pub(super) fn link(session: &Session) -> Option<String> {
    let references = std::collections::BTreeSet::from_iter(&session.terms.link_references);
    (!references.is_empty()).then(|| digest(&json!(references)))
}

fn has_reference(session: &Session) -> bool {
    session.terms.reference.is_some()
}

fn digest(parts: &serde_json::Value) -> String {
    hex::encode(&Sha256::digest(parts.to_string())[..16])
}
