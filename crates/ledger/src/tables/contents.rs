//! Purchased responses. A body is kept in chunks, so that reading a part costs only that part.

use std::ops::Range;

use policy::Timestamp;

use super::Tables;
use crate::error::Result;
use crate::{Content, SessionId};

pub(super) const CHUNK_BYTES: u32 = 256 * 1024;

impl Tables<'_> {
    pub(crate) fn insert_content(
        self,
        id: &SessionId,
        content: &Content,
        at: Timestamp,
    ) -> Result<()> {
        let headers = serde_json::to_string(&content.headers)?;
        let row = (id.as_str(), headers, at.millis());
        self.execute("INSERT INTO contents VALUES (?1, ?2, ?3)", row)?;
        for (number, chunk) in (0_i64..).zip(content.body.chunks(CHUNK_BYTES as usize)) {
            self.execute("INSERT INTO chunks VALUES (?1, ?2, ?3)", (id.as_str(), number, chunk))?;
        }
        Ok(())
    }

    pub(crate) fn delete_content(self, id: &SessionId) -> Result<()> {
        self.execute("DELETE FROM contents WHERE session_id = ?1", [id.as_str()])
    }

    pub(crate) fn forget_contents(self, before: Timestamp) -> Result<()> {
        self.execute("DELETE FROM contents WHERE stored_at < ?1", [before.millis()])
    }

    pub(crate) fn content(self, id: &SessionId, bytes: Range<u64>) -> Result<Option<Content>> {
        let sql = "SELECT headers FROM contents WHERE session_id = ?1";
        let Some(headers) = self.records(sql, [id.as_str()])?.pop() else { return Ok(None) };
        let sql = "SELECT bytes FROM chunks WHERE session_id = ?1 AND number BETWEEN ?2 AND ?3
             ORDER BY number";
        Ok(Some(Content { headers, body: self.chunks(sql, id.as_str(), bytes)? }))
    }

    /// These `bytes` of a body, whose chunks `sql` selects by `id` and by their first and last number.
    pub(super) fn chunks(self, sql: &str, id: &str, bytes: Range<u64>) -> Result<Vec<u8>> {
        let number = |at: u64| i64::try_from(at / u64::from(CHUNK_BYTES)).unwrap_or(i64::MAX);
        let mut body = Vec::new();
        self.scan(sql, (id, number(bytes.start), number(bytes.end)), |chunk: Vec<u8>| {
            body.extend(chunk);
            Ok(true)
        })?;
        let length = |bytes: u64| usize::try_from(bytes).unwrap_or(usize::MAX);
        body.drain(..length(bytes.start % u64::from(CHUNK_BYTES)).min(body.len()));
        body.truncate(length(bytes.end.saturating_sub(bytes.start)));
        Ok(body)
    }
}
