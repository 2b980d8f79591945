//! Bearer tokens, as the ledger knows them. Issuing one starts the ledger, so without a ledger there
//! are none.

use errors_core::Result;
use ledger::{Actor, Bearer, IssuedToken, Lane, Token, TokenId};

use super::resources::LazyResources;

impl LazyResources {
    /// Nothing is remembered, so a token that any process revokes fails on its next request.
    pub async fn bearer_of(&self, token: &str) -> Result<Option<Bearer>> {
        let Some(ledger) = self.ledger_if_any().await? else { return Ok(None) };
        let token = token.to_owned();
        ledger.run(Lane::Read, move |ledger| ledger.credentials().bearer_of(&token)).await
    }

    pub async fn issue_token(
        &self,
        token: Token,
        bearer: Bearer,
        by: Actor,
    ) -> Result<IssuedToken> {
        let ledger = match self.ledger_if_any().await? {
            Some(ledger) => ledger,
            None => self.own_ledger().await?,
        };
        ledger
            .run(Lane::Urgent, move |it| it.credentials().issue_token(&token, bearer.clone(), &by))
            .await
    }

    pub async fn tokens(&self) -> Result<Vec<IssuedToken>> {
        let Some(ledger) = self.ledger_if_any().await? else { return Ok(Vec::new()) };
        ledger.run(Lane::Read, |ledger| ledger.credentials().tokens()).await
    }

    pub async fn revoke_token(&self, id: TokenId, by: Actor) -> Result<Vec<IssuedToken>> {
        let Some(ledger) = self.ledger_if_any().await? else { return Ok(Vec::new()) };
        ledger.run(Lane::Urgent, move |ledger| ledger.credentials().revoke_token(&id, &by)).await
    }

    pub async fn revoke_tokens_of(&self, bearer: Bearer, by: Actor) -> Result<Vec<IssuedToken>> {
        let Some(ledger) = self.ledger_if_any().await? else { return Ok(Vec::new()) };
        ledger
            .run(Lane::Urgent, move |it| it.credentials().revoke_tokens_of(bearer.clone(), &by))
            .await
    }
}
