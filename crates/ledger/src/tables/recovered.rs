//! The digests of recovered payments' keys and references.

use super::Tables;
use crate::error::Result;
use crate::{DigestKey, Session, SessionId};

impl Tables<'_> {
    pub(crate) fn insert_digest(self, digest: &str, id: &SessionId) -> Result<()> {
        self.head(|head| head.has_recovered = true)?;
        let sql = "INSERT INTO recovered VALUES (?1, ?2) ON CONFLICT (digest) DO NOTHING";
        self.execute(sql, [digest, id.as_str()])
    }

    /// The recovered payment that has one of `digests`. Most ledgers have none, and are not asked.
    pub(crate) fn recovered<D: IntoIterator<Item = String>>(
        self,
        digests: impl FnOnce(&DigestKey) -> D,
    ) -> Result<Option<Session>> {
        let key = self.head(|head| head.digest_key.clone().filter(|_| head.has_recovered))?;
        let sql = "SELECT record FROM recovered JOIN sessions ON id = session_id WHERE digest = ?1";
        for digest in key.as_ref().map(digests).into_iter().flatten() {
            if let Some(session) = self.records(sql, [digest])?.pop() {
                return Ok(Some(session));
            }
        }
        Ok(None)
    }
}
