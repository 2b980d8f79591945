//! Batches, and the sessions under a batch or a series.

use policy::Timestamp;

use super::Tables;
use crate::error::Result;
use crate::{Agent, Batch, IdempotencyKey, ParentId, Session, SessionId};

const LIVE: &str = "status IN ('pending_approval', 'scheduled', 'ready', 'submitted')";

impl Tables<'_> {
    pub(crate) fn save_batch(self, batch: &Batch) -> Result<()> {
        let sql = "INSERT INTO batches VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE SET record = ?4";
        let record = serde_json::to_string(batch)?;
        self.execute(sql, [batch.id.as_str(), batch.agent.as_str(), batch.key.as_str(), &record])
    }

    pub(crate) fn batch(self, id: &ParentId) -> Result<Option<Batch>> {
        Ok(self.records("SELECT record FROM batches WHERE id = ?1", [id.as_str()])?.pop())
    }

    pub(crate) fn batch_by_key(self, agent: &Agent, key: &IdempotencyKey) -> Result<Option<Batch>> {
        let sql = "SELECT record FROM batches WHERE agent = ?1 AND key = ?2";
        Ok(self.records(sql, [agent.as_str(), key.as_str()])?.pop())
    }

    pub(crate) fn agents_with_batches(self) -> Result<Vec<Agent>> {
        let names: Vec<String> = self.all("SELECT DISTINCT agent FROM batches", ())?;
        Ok(names.into_iter().map(Agent::new).collect())
    }

    pub(crate) fn members(self, parent: &ParentId) -> Result<Vec<Session>> {
        self.records(
            "SELECT record FROM sessions WHERE parent = ?1 ORDER BY seq + 0",
            [parent.as_str()],
        )
    }

    pub(crate) fn first_member(self, parents: &[ParentId; 2]) -> Result<Option<Session>> {
        let sql = "SELECT record FROM sessions WHERE seq = (SELECT seq FROM sessions
             WHERE parent IN (?1, ?2) ORDER BY status <> 'pending_approval', seq LIMIT 1)";
        Ok(self.records(sql, parents.each_ref().map(ParentId::as_str))?.pop())
    }

    pub(crate) fn has_other_waiting(self, parent: &ParentId, session: &SessionId) -> Result<bool> {
        let sql = "SELECT 1 FROM sessions
             WHERE parent = ?1 AND status = 'pending_approval' AND id <> ?2 LIMIT 1";
        self.exists(sql, [parent.as_str(), session.as_str()])
    }

    pub(crate) fn count_ended(self, parent: &ParentId) -> Result<(u32, u32)> {
        let sql = format!(
            "SELECT count(*) FILTER (WHERE NOT {LIVE}), count(*) FROM sessions WHERE parent = ?1"
        );
        Ok(self.first(&sql, [parent.as_str()])?.unwrap_or_default())
    }

    /// The sessions that wait for approval, with those of one parent counted as one.
    pub(crate) fn count_approvals(self) -> Result<u32> {
        let sql = "SELECT count(DISTINCT coalesce(parent, id)) FROM sessions WHERE status = 'pending_approval'";
        Ok(self.first(sql, ())?.unwrap_or(0))
    }

    /// As [`Self::count_live`], with the sessions of one parent counted as one.
    pub(crate) fn count_live_parents(self, agent: &Agent) -> Result<u32> {
        let sql = format!(
            "SELECT count(DISTINCT coalesce(parent, id)) FROM sessions WHERE {LIVE} AND agent = ?1"
        );
        Ok(self.first(&sql, [agent.as_str()])?.unwrap_or(0))
    }

    /// As [`Self::nth_opened`], with the sessions of one parent counted as one.
    pub(crate) fn nth_parent_opened(
        self,
        agent: &Agent,
        nth: u32,
        since: Timestamp,
    ) -> Result<Option<Timestamp>> {
        self.first(
            "SELECT max(created_at) FROM sessions WHERE agent = ?1 AND created_at > ?2
             GROUP BY coalesce(parent, id) ORDER BY 1 DESC LIMIT 1 OFFSET ?3",
            (agent.as_str(), since, nth.saturating_sub(1)),
        )
    }
}
