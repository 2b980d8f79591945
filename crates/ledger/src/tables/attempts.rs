//! Signed transactions.

use super::Tables;
use crate::database::Value;
use crate::error::Result;
use crate::{Attempt, Session, SessionId, TxSignature};

/// Not every signer gives one message the same signature twice.
fn identity(attempt: &Attempt) -> (&str, Option<&str>) {
    (attempt.signature.as_str(), attempt.sponsored.as_ref().map(|it| it.message.as_str()))
}

impl Tables<'_> {
    pub(crate) fn insert_attempt(
        self,
        session: &Session,
        attempt: &Attempt,
        bytes: &[u8],
    ) -> Result<()> {
        let (signature, message) = identity(attempt);
        self.execute(
            "INSERT INTO attempts VALUES (?1, ?2, ?3, ?4, ?5)",
            (
                signature,
                session.id.as_str(),
                session.attempts,
                Value::Signed(bytes.into()),
                message,
            ),
        )
    }

    /// Whether a stored attempt is the same transaction as this one.
    pub(crate) fn has_attempt_like(self, attempt: &Attempt) -> Result<bool> {
        let sql = "SELECT 1 FROM attempts WHERE signature = ?1 OR message = ?2";
        self.exists(sql, identity(attempt))
    }

    pub(crate) fn signatures(self, id: &SessionId) -> Result<Vec<TxSignature>> {
        let sql = "SELECT signature FROM attempts WHERE session_id = ?1 ORDER BY number";
        Ok(self.all::<String>(sql, [id.as_str()])?.into_iter().map(TxSignature::new).collect())
    }

    pub(crate) fn signed_bytes(self, signature: &TxSignature) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT signed FROM attempts WHERE signature = ?1";
        self.first(sql, [signature.as_str()])
    }
}
