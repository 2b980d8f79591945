//! The audit log's records, and checking the rest of the ledger against them.

use std::collections::HashMap;

use policy::{Meter, Request, Tally, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::Session;
use crate::error::{Fault, Result};
use crate::tables::Tables;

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

impl AuditRecord {
    pub(crate) fn session(&self) -> Option<&str> {
        self.facts["id"].as_str()
    }
}

pub(crate) fn link(previous_hash: &str, record: &str) -> String {
    hex::encode(Sha256::new().chain_update(previous_hash).chain_update(record).finalize())
}

/// What the log says of a session's change: only the fields that differ, and always its state.
pub(crate) fn changes(before: Option<&Session>, after: &Session) -> Value {
    let (before, mut facts) = (json!(before), json!(after));
    if let (Some(before), Some(facts)) = (before.as_object(), facts.as_object_mut()) {
        facts.retain(|key, value| key == "id" || key == "state" || before.get(key) != Some(value));
    }
    facts
}

/// Checks the chain, that each session is what the log made of it, and that the journal holds and
/// has spent just what the sessions say.
pub(crate) fn verify(tables: Tables) -> Result<AuditHead> {
    let mut unmatched = 0_i64;
    let head = tables.follow_audit(|record| unmatched += i64::from(record.event == "opened"))?;

    let mut expected: HashMap<Meter, Tally> = HashMap::new();
    tables.each_session(|session| {
        let changes = tables.timeline(&session.id)?.into_iter().map(|record| record.facts);
        let changes = changes.filter(|facts| facts.get("state").is_some());
        let logged = changes.flat_map(|facts| facts.as_object().cloned().unwrap_or_default());
        if serde_json::from_value::<Session>(logged.collect()).ok().as_ref() != Some(&session) {
            return Err(Fault::Inconsistent(format!(
                "{} differs from its audit records",
                session.id
            )));
        }
        unmatched -= 1;
        for (meter, _) in session.request(session.cost).charges() {
            let on_meter = |of: Option<Request>| u128::from(of.map_or(0, |of| of.units_on(meter)));
            let tally = expected.entry(meter).or_default();
            tally.held += on_meter(session.hold());
            tally.spent += on_meter(session.spend());
        }
        Ok(())
    })?;
    if unmatched != 0 {
        return Err(Fault::Inconsistent("a session in the audit log is missing".to_owned()));
    }

    for (meter, tally) in expected {
        let mut journalled = Tally::default();
        tables.entries_after(meter, 0, |entry| entry.add_to(&mut journalled))?;
        if journalled != tally {
            return Err(Fault::Inconsistent(format!("the journal and sessions differ on {meter}")));
        }
    }
    Ok(head)
}
