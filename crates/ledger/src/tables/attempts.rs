//! Signed transactions.

use super::Tables;
use crate::error::Result;
use crate::{Session, SessionId, TxSignature};

impl Tables<'_> {
    pub(crate) fn insert_attempt(
        self,
        session: &Session,
        signature: &TxSignature,
        bytes: &[u8],
    ) -> Result<()> {
        self.execute(
            "INSERT INTO attempts VALUES (?1, ?2, ?3, ?4)",
            (signature.as_str(), session.id.as_str(), session.attempts, bytes),
        )
    }

    pub(crate) fn signatures(self, id: &SessionId) -> Result<Vec<TxSignature>> {
        let mut signatures = Vec::new();
        let sql = "SELECT signature FROM attempts WHERE session_id = ?1 ORDER BY number";
        self.scan(sql, [id.as_str()], |row| {
            signatures.push(TxSignature::new(row.get::<_, String>(0)?));
            Ok(true)
        })?;
        Ok(signatures)
    }

    pub(crate) fn signed_bytes(self, signature: &TxSignature) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM attempts WHERE signature = ?1";
        self.first(sql, [signature.as_str()], |row| row.get(0))
    }
}
