//! The hash-chained audit log.

use policy::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Tables;
use crate::error::{Fault, Result};

fn link(previous_hash: &str, record: &str) -> String {
    hex::encode(Sha256::new().chain_update(previous_hash).chain_update(record).finalize())
}

impl Tables<'_> {
    pub(crate) fn append_audit(self, at: Timestamp, event: &str, facts: Value) -> Result<()> {
        let head = "SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1";
        let (last, hash): (i64, String) =
            self.first(head, [], |row| row.try_into())?.unwrap_or_default();
        let seq = last + 1;
        let record = json!({"seq": seq, "at": at, "event": event, "facts": facts}).to_string();
        self.execute("INSERT INTO audit VALUES (?1, ?2, ?3)", (seq, &record, link(&hash, &record)))
    }

    /// Fails at the first record that does not follow from the one before it.
    pub(crate) fn verify_audit(self) -> Result<()> {
        let mut head = String::new();
        self.scan("SELECT seq, record, hash FROM audit ORDER BY seq", [], |row| {
            let (seq, record, hash): (i64, String, String) = row.try_into()?;
            head = link(&head, &record);
            if head != hash {
                return Err(Fault::Inconsistent(format!("the audit log breaks at record {seq}")));
            }
            Ok(true)
        })
    }
}
