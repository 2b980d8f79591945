//! Issuing, checking and revoking bearer tokens.

use policy::Approver;
use serde_json::json;

use super::people::withdraw_votes;

use crate::token::hash_of;
use crate::{Actor, Bearer, Credentials, IssuedToken, LedgerError, Token, TokenId};

impl Credentials<'_> {
    /// Lets `token` speak for `bearer` until it is revoked. A bearer may have several.
    pub fn issue_token(
        &self,
        token: &Token,
        bearer: Bearer,
        by: &Actor,
    ) -> Result<IssuedToken, LedgerError> {
        self.0.write(|tx| {
            let issued = IssuedToken {
                id: TokenId::from_id_or_token(token.reveal()),
                bearer: bearer.normalized(),
                by: by.clone(),
                at: tx.now,
                hash: hash_of(token.reveal()),
            };
            tx.tables.insert_token(&issued)?;
            tx.audit("token_issued", json!({"token": issued}))?;
            Ok(issued)
        })
    }

    /// Whom `token` speaks for. Nothing is cached, so a revocation holds at once in every process.
    pub fn bearer_of(&self, token: &str) -> Result<Option<Bearer>, LedgerError> {
        if !Token::is_well_formed(token) {
            return Ok(None);
        }
        self.0.read(|tables| Ok(tables.token(&hash_of(token))?.map(|issued| issued.bearer)))
    }

    /// The tokens in force, oldest first.
    pub fn tokens(&self) -> Result<Vec<IssuedToken>, LedgerError> {
        let mut tokens = self.0.read(|tables| tables.tokens())?;
        tokens.sort_by_key(|token| token.at);
        Ok(tokens)
    }

    /// Revokes the token that has this id, if one has, and gives what it revoked. An approver's
    /// votes on the payments that are not yet signed go with any of their tokens.
    pub fn revoke_token(&self, id: &TokenId, by: &Actor) -> Result<Vec<IssuedToken>, LedgerError> {
        self.revoke(|token| token.id == *id, by)
    }

    /// Revokes all of a bearer's tokens, and gives them.
    pub fn revoke_tokens_of(
        &self,
        bearer: Bearer,
        by: &Actor,
    ) -> Result<Vec<IssuedToken>, LedgerError> {
        let bearer = bearer.normalized();
        self.revoke(|token| token.bearer == bearer, by)
    }

    fn revoke(
        &self,
        is_meant: impl Fn(&IssuedToken) -> bool,
        by: &Actor,
    ) -> Result<Vec<IssuedToken>, LedgerError> {
        self.0.write(|tx| {
            let mut tokens = tx.tables.tokens()?;
            tokens.retain(is_meant);
            for token in &tokens {
                tx.tables.delete_token(token)?;
                tx.audit("token_revoked", json!({"token": token, "by": by}))?;
                if let Bearer::Approver(name) = &token.bearer {
                    withdraw_votes(tx, &Approver::new(name))?;
                }
            }
            Ok(tokens)
        })
    }
}
