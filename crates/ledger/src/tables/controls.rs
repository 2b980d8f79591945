//! Freezes, and the policy last seen from each origin.

use super::Tables;
use crate::error::Result;
use crate::{Agent, Freeze};

/// No agent has an empty name, so that stands for all.
fn key(agent: Option<&Agent>) -> &str {
    agent.map_or("", Agent::as_str)
}

/// A server's row in `policies` has the last version that was both its own and the shared one.
fn server_key(server: &str) -> String {
    format!("server {server}")
}

impl Tables<'_> {
    pub(crate) fn insert_freeze(self, freeze: &Freeze) -> Result<()> {
        let sql = "INSERT INTO freezes VALUES (?1, ?2)";
        self.execute(sql, (key(freeze.agent.as_ref()), serde_json::to_string(freeze)?))
    }

    pub(crate) fn delete_freeze(self, agent: Option<&Agent>) -> Result<()> {
        self.execute("DELETE FROM freezes WHERE agent = ?1", [key(agent)])
    }

    pub(crate) fn freezes(self) -> Result<Vec<Freeze>> {
        self.records("SELECT record FROM freezes ORDER BY agent", ())
    }

    pub(crate) fn freeze_on(self, agent: &Agent) -> Result<Option<Freeze>> {
        Ok(self.freezes()?.into_iter().find(|freeze| freeze.stops(agent)))
    }

    /// The last policy of `origin`, and that of `server`.
    pub(crate) fn policies_of(
        self,
        origin: &str,
        server: &str,
    ) -> Result<(Option<String>, Option<String>)> {
        let sql = "SELECT (SELECT source FROM policies WHERE origin = ?1),
                          (SELECT source FROM policies WHERE origin = ?2)";
        Ok(self.first(sql, (origin, server_key(server)))?.unwrap_or_default())
    }

    pub(crate) fn has_servers(self) -> Result<bool> {
        self.exists("SELECT 1 FROM policies WHERE origin LIKE ?1 LIMIT 1", [server_key("%")])
    }

    pub(crate) fn replace_server_policy(self, server: &str, source: &str) -> Result<()> {
        self.replace_policy(&server_key(server), source).map(drop)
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
