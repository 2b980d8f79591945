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
        self.cache().freezes = None;
        let sql = "INSERT INTO freezes VALUES (?1, ?2)";
        self.execute(sql, (key(freeze.agent.as_ref()), serde_json::to_string(freeze)?))
    }

    pub(crate) fn delete_freeze(self, agent: Option<&Agent>) -> Result<()> {
        self.cache().freezes = None;
        self.execute("DELETE FROM freezes WHERE agent = ?1", [key(agent)])
    }

    pub(crate) fn freezes(self) -> Result<Vec<Freeze>> {
        let cached = self.cache().freezes.take();
        let read = || self.records("SELECT record FROM freezes ORDER BY agent", ());
        let freezes = cached.map_or_else(read, Ok)?;
        Ok(self.cache().freezes.insert(freezes).clone())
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
        Ok((self.policy_of(origin)?, self.policy_of(&server_key(server))?))
    }

    fn policy_of(self, origin: &str) -> Result<Option<String>> {
        if let Some(source) = self.cache().policies.get(origin) {
            return Ok(source.clone());
        }
        let source = self.first("SELECT source FROM policies WHERE origin = ?1", [origin])?;
        Ok(self.cache().policies.entry(origin.to_owned()).or_insert(source).clone())
    }

    pub(crate) fn has_servers(self) -> Result<bool> {
        self.exists("SELECT 1 FROM policies WHERE origin LIKE ?1 LIMIT 1", [server_key("%")])
    }

    pub(crate) fn replace_server_policy(self, server: &str, source: &str) -> Result<()> {
        self.replace_policy(&server_key(server), source).map(drop)
    }

    /// Whether `source` differs from the origin's last.
    pub(crate) fn replace_policy(self, origin: &str, source: &str) -> Result<bool> {
        if self.policy_of(origin)?.as_deref() == Some(source) {
            return Ok(false);
        }
        self.cache().policies.remove(origin);
        let sql = "INSERT INTO policies VALUES (?1, ?2)
             ON CONFLICT (origin) DO UPDATE SET source = ?2";
        self.execute(sql, [origin, source]).map(|()| true)
    }
}
