//! The audit log's records, and what they say of a session.

use policy::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::{Attempt, Session};

/// The event of a payment that was read back from the cluster.
pub(crate) const RECOVERED: &str = "recovered";

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AuditRecord {
    /// Its place in the log, from 1.
    pub seq: i64,
    /// When, by the ledger's time.
    pub at: Timestamp,
    /// What: `opened`, `refused`, `approval`, `signed`, `settled`, `policy` and so on.
    pub event: String,
    /// The particulars. One about a session has its `id`. They may hold an agent's own words.
    pub facts: Value,
}

/// The end of the chain. Kept elsewhere, it shows later that nothing up to here was rewritten.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AuditHead {
    /// How many records there are.
    pub records: i64,
    /// The hash of the last, in hex, which depends on all before it.
    pub hash: String,
}

/// A record as it is stored, from which anyone can recompute the chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AuditLine {
    /// Its place in the log, from 1.
    pub seq: i64,
    /// In hex, the SHA-256 of the `hash` before it followed by `record`.
    pub hash: String,
    /// The [`AuditRecord`], as the very JSON text that was hashed.
    pub record: String,
}

impl AuditRecord {
    /// The fields of its session that it sets, if it changes the session.
    pub(crate) fn session_changes(&self) -> Option<&Map<String, Value>> {
        self.facts.as_object().filter(|facts| facts.contains_key("state"))
    }

    pub(crate) fn session(&self) -> Option<&str> {
        self.facts["id"].as_str().or_else(|| self.facts["noted"]["session"].as_str())
    }
}

pub(crate) fn link(previous_hash: &str, record: &str) -> String {
    hex::encode(Sha256::new().chain_update(previous_hash).chain_update(record).finalize())
}

/// What the log says of a session's change: only the fields that differ, and always its state.
pub(crate) fn changes(before: Option<&Session>, after: &Session) -> Value {
    let Some(before) = before else { return json!(after) };
    let mut facts = Map::new();
    macro_rules! compare {
        ($($field:ident)*) => {
            let Session { $($field),* } = after;
            $(if *$field != before.$field || matches!(stringify!($field), "id" | "state") {
                facts.insert(stringify!($field).to_owned(), json!($field));
            })*
        };
    }
    compare!(
        id agent key origin tools terms destination payee account created_at expires_at cost is_due
        approval state attempts signed_at reported is_ruled is_awaited response sequence is_recovered
        parent budgets refunds
    );
    facts.into()
}

/// The session that one session's records add up to.
pub(crate) fn session_in(timeline: Vec<AuditRecord>) -> Option<Session> {
    let changes = timeline.into_iter().filter(|record| record.session_changes().is_some());
    let fields = changes.filter_map(|record| match record.facts {
        Value::Object(fields) => Some(fields),
        _ => None,
    });
    serde_json::from_value(fields.flatten().collect()).ok()
}

/// The attempts that one session's records say were signed.
pub(crate) fn attempts_in(timeline: &[AuditRecord]) -> Result<Vec<Attempt>> {
    let signed = timeline.iter().filter(|it| matches!(it.event.as_str(), "signed" | RECOVERED));
    signed.map(|record| Ok(Attempt::deserialize(&record.facts["state"]["attempt"])?)).collect()
}
