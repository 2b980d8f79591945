//! Large results that no purchase holds, kept for a short time so that they can be read in pages.

use std::ops::Range;

use policy::Timestamp;

use super::Tables;
use super::contents::CHUNK_BYTES;
use crate::error::Result;
use crate::{Agent, Content, Response};

/// 256 MiB at most.
const MOST_CHUNKS: i64 = 1024;

impl Tables<'_> {
    pub(crate) fn cache_response(
        self,
        id: &str,
        agent: &Agent,
        response: &Response,
        content: &Content,
    ) -> Result<()> {
        let headers = content.headers.iter().filter(|it| it.0 == "content-type");
        let record = serde_json::to_string(&(
            response,
            headers.collect::<std::collections::BTreeMap<_, _>>(),
        ))?;
        for (number, chunk) in (0_i64..).zip(content.body.chunks(CHUNK_BYTES as usize)) {
            let row = (id, number, agent.as_str(), response.at.millis(), record.as_str(), chunk);
            self.execute("INSERT INTO cached_chunks VALUES (?1, ?2, ?3, ?4, ?5, ?6)", row)?;
        }
        Ok(())
    }

    /// Forgets those from `before`, and the oldest of too many.
    pub(crate) fn forget_cached(self, before: Timestamp) -> Result<()> {
        let sql = "DELETE FROM cached_chunks WHERE stored_at < ?1 OR stored_at <=
             (SELECT stored_at FROM cached_chunks ORDER BY stored_at DESC LIMIT 1 OFFSET ?2)";
        self.execute(sql, (before.millis(), MOST_CHUNKS))
    }

    pub(crate) fn cached_response(
        self,
        id: &str,
        agent: &Agent,
        bytes: Range<u64>,
    ) -> Result<Option<(Response, Content)>> {
        let sql = "SELECT record FROM cached_chunks WHERE id = ?1 AND number = 0 AND agent = ?2";
        let Some((response, headers)) = self.records(sql, [id, agent.as_str()])?.pop() else {
            return Ok(None);
        };
        let sql = "SELECT bytes FROM cached_chunks WHERE id = ?1 AND number BETWEEN ?2 AND ?3
             ORDER BY number";
        Ok(Some((response, Content { headers, body: self.chunks(sql, id, bytes)? })))
    }
}
