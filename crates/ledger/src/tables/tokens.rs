//! The tokens in force.

use super::Tables;
use crate::IssuedToken;
use crate::error::Result;

impl Tables<'_> {
    pub(crate) fn insert_token(self, token: &IssuedToken) -> Result<()> {
        let record = serde_json::to_string(token)?;
        self.execute("INSERT INTO tokens VALUES (?1, ?2)", [&token.hash, &record])
    }

    pub(crate) fn delete_token(self, token: &IssuedToken) -> Result<()> {
        self.execute("DELETE FROM tokens WHERE hash = ?1", [&token.hash])
    }

    pub(crate) fn token(self, hash: &str) -> Result<Option<IssuedToken>> {
        Ok(self.records("SELECT record FROM tokens WHERE hash = ?1", [hash])?.pop())
    }

    pub(crate) fn tokens(self) -> Result<Vec<IssuedToken>> {
        self.records("SELECT record FROM tokens ORDER BY hash", ())
    }

    /// The hash that lets each token in, with its record unless that cannot be read.
    pub(crate) fn token_rows(self) -> Result<Vec<(String, Option<IssuedToken>)>> {
        let rows: Vec<(String, String)> = self.all("SELECT hash, record FROM tokens", ())?;
        Ok(rows.into_iter().map(|(hash, text)| (hash, serde_json::from_str(&text).ok())).collect())
    }
}
