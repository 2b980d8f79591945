//! Checking the tokens in force against the audit log.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::error::Result;
use crate::tables::Tables;
use crate::{AuditRecord, IssuedToken};

/// The tokens that the log has issued and not revoked, by their hashes.
#[derive(Default)]
pub(super) struct LoggedTokens(BTreeMap<String, IssuedToken>);

impl LoggedTokens {
    pub(super) fn follow(&mut self, record: &AuditRecord) {
        let token = || IssuedToken::deserialize(&record.facts["token"]).ok();
        match record.event.as_str() {
            "token_issued" => self.0.extend(token().map(|it| (it.hash.clone(), it))),
            "token_revoked" => drop(token().and_then(|it| self.0.remove(&it.hash))),
            _ => {}
        }
    }

    pub(super) fn problems(mut self, tables: Tables) -> Result<Vec<String>> {
        let mut problems = Vec::new();
        for (hash, stored) in tables.token_rows()? {
            if self.0.remove(&hash).is_none_or(|logged| Some(logged) != stored) {
                let id = stored.as_ref().map_or("with no record", |token| token.id.as_str());
                problems.push(format!("the token {id} is in force, but not as the audit log says"));
            }
        }
        let removed = self.0.into_values();
        problems.extend(removed.map(|it| format!("the token {} was removed, not revoked", it.id)));
        Ok(problems)
    }
}
