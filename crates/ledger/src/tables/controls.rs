//! Freezes, and the policy last seen from each origin.

use super::Tables;
use crate::error::Result;
use crate::{Agent, Freeze};

/// No agent has an empty name, so that stands for all.
fn key(agent: Option<&Agent>) -> &str {
    agent.map_or("", Agent::as_str)
}

impl Tables<'_> {
    pub(crate) fn insert_freeze(self, freeze: &Freeze) -> Result<bool> {
        let sql = "INSERT INTO freezes VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        self.changes(sql, (key(freeze.agent.as_ref()), serde_json::to_string(freeze)?))
    }

    pub(crate) fn delete_freeze(self, agent: Option<&Agent>) -> Result<bool> {
        self.changes("DELETE FROM freezes WHERE agent = ?1", [key(agent)])
    }

    pub(crate) fn freezes(self) -> Result<Vec<Freeze>> {
        self.records("SELECT record FROM freezes ORDER BY agent", ())
    }

    pub(crate) fn freeze_on(self, agent: &Agent) -> Result<Option<Freeze>> {
        let sql = "SELECT record FROM freezes WHERE agent IN ('', ?1) ORDER BY agent LIMIT 1";
        Ok(self.records(sql, [agent.as_str()])?.pop())
    }

    /// Whether `source` differs from the origin's last.
    pub(crate) fn replace_policy(self, origin: &str, source: &str) -> Result<bool> {
        self.changes(
            "INSERT INTO policies VALUES (?1, ?2)
             ON CONFLICT (origin) DO UPDATE SET source = ?2 WHERE policies.source <> ?2",
            [origin, source],
        )
    }
}
