//! Counts of sessions and of errors, for rate limits and for monitoring.

use policy::Timestamp;

use super::Tables;
use crate::error::Result;
use crate::{Agent, Session};

impl Tables<'_> {
    /// Moves one session between the counts. `before` is `None` for a new one.
    pub(crate) fn count_change(self, before: Option<&Session>, after: &Session) {
        let cache = &mut *self.cache();
        for (session, change) in before.map(|it| (it, -1)).into_iter().chain([(after, 1)]) {
            let Session { state, agent, .. } = session;
            *cache.status_counts.entry(state.status().as_str()).or_default() += i64::from(change);
            if let Some(live) = cache.live.get_mut(agent).filter(|_| state.is_live()) {
                *live = live.saturating_add_signed(change);
            }
        }
        if let Some((_, opened)) = cache.opened.as_mut().filter(|_| before.is_none()) {
            *opened += 1;
        }
    }

    pub(crate) fn count_live(self, agent: &Agent) -> Result<u32> {
        if let Some(live) = self.cache().live.get(agent) {
            return Ok(*live);
        }
        let sql = "SELECT count(*) FROM sessions
             WHERE status IN ('pending_approval', 'scheduled', 'ready', 'submitted') AND agent = ?1";
        let live = self.first(sql, [agent.as_str()])?.unwrap_or(0);
        Ok(*self.cache().live.entry(agent.clone()).or_insert(live))
    }

    /// When the agent's `nth` newest session opened, if that was after `since`.
    pub(crate) fn nth_opened(
        self,
        agent: &Agent,
        nth: u32,
        since: Timestamp,
    ) -> Result<Option<Timestamp>> {
        if self.most_opened(since)? < nth.into() {
            return Ok(None);
        }
        self.first(
            "SELECT created_at FROM sessions WHERE agent = ?1 AND created_at > ?2
             ORDER BY created_at DESC LIMIT 1 OFFSET ?3",
            (agent.as_str(), since, nth.saturating_sub(1)),
        )
    }

    /// Sessions are numbered in the order of their times, so this counts none of them.
    fn most_opened(self, since: Timestamp) -> Result<i64> {
        if let Some((_, most)) = self.cache().opened.filter(|it| it.0 == since) {
            return Ok(most);
        }
        let sql = "SELECT seq FROM sessions WHERE created_at > ?1 ORDER BY created_at, seq LIMIT 1";
        let first: Option<i64> = self.first(sql, [since])?;
        let most = self.head(|head| first.map_or(0, |first| head.last_session - first + 1))?;
        Ok(self.cache().opened.insert((since, most)).1)
    }

    pub(super) fn flush_status_counts(self) -> Result<()> {
        let changes = std::mem::take(&mut self.cache().status_counts);
        let sql = "INSERT INTO status_counts (status, total) VALUES (?1, ?2)
             ON CONFLICT (status) DO UPDATE SET total = status_counts.total + excluded.total";
        changes.into_iter().filter(|it| it.1 != 0).try_for_each(|change| self.execute(sql, change))
    }

    pub(crate) fn status_counts(self) -> Result<Vec<(String, i64)>> {
        self.all("SELECT status, total FROM status_counts", ())
    }

    pub(crate) fn add_errors(self, hour: Timestamp, code: &str, count: u32) -> Result<()> {
        self.execute(
            "INSERT INTO error_counts (hour, code, total) VALUES (?1, ?2, ?3)
             ON CONFLICT (hour, code) DO UPDATE SET total = error_counts.total + excluded.total",
            (hour, code, count),
        )
    }

    pub(crate) fn forget_errors_before(self, hour: Timestamp) -> Result<()> {
        self.execute("DELETE FROM error_counts WHERE hour < ?1", [hour])
    }

    pub(crate) fn errors_from(self, hour: Timestamp) -> Result<Vec<(String, i64)>> {
        // PostgreSQL would make the sum a decimal.
        let sql = "SELECT code, CAST(sum(total) AS BIGINT) FROM error_counts
             WHERE hour >= ?1 GROUP BY code";
        self.all(sql, [hour])
    }
}
