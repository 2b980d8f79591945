//! The browsers that are signed in.

use policy::Timestamp;

use super::Tables;
use crate::IssuedToken;
use crate::error::Result;

impl Tables<'_> {
    pub(crate) fn insert_sign_in(
        self,
        hash: &str,
        token: &IssuedToken,
        expires_at: Timestamp,
    ) -> Result<()> {
        self.execute("INSERT INTO sign_ins VALUES (?1, ?2, ?3)", (hash, &token.hash, expires_at))
    }

    pub(crate) fn delete_sign_in(self, hash: &str) -> Result<()> {
        self.execute("DELETE FROM sign_ins WHERE hash = ?1", [hash])
    }

    pub(crate) fn delete_expired_sign_ins(self, now: Timestamp) -> Result<()> {
        self.execute("DELETE FROM sign_ins WHERE expires_at <= ?1", [now])
    }

    /// The token that a sign-in was made with, while both are in force.
    pub(crate) fn signed_in_with(self, hash: &str, now: Timestamp) -> Result<Option<IssuedToken>> {
        let sql = "SELECT record FROM sign_ins JOIN tokens ON tokens.hash = token
             WHERE sign_ins.hash = ?1 AND expires_at > ?2";
        Ok(self.records(sql, (hash, now))?.pop())
    }
}
