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
        digests: impl Fn(&DigestKey) -> D,
    ) -> Result<Option<Session>> {
        if !self.head(|head| head.has_recovered)? {
            return Ok(None);
        }
        let former = self.former_wallets()?.into_iter().filter_map(|it| it.digest_key);
        let sql = "SELECT record FROM recovered JOIN sessions ON id = session_id WHERE digest = ?1";
        for digest in self.digest_key()?.into_iter().chain(former).flat_map(|key| digests(&key)) {
            if let Some(session) = self.records(sql, [digest])?.pop() {
                return Ok(Some(session));
            }
        }
        Ok(None)
    }
}
