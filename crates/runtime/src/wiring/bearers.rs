//! Bearer tokens, as the ledger knows them. Issuing one starts the ledger, so without a ledger there
//! are none.

use chain_exec::Caller;
use errors_core::Result;
use ledger::{Actor, Bearer, Delegation, IssuedToken, Lane, Token, TokenId};
use payments::claims;

use super::resources::LazyResources;

impl LazyResources {
    /// Nothing is remembered, so a token that any process revokes fails on its next request.
    pub async fn caller_of(&self, token: &str) -> Result<Option<Caller>> {
        let Some(ledger) = self.ledger_if_any().await? else { return Ok(None) };
        let token = token.to_owned();
        let issued =
            ledger.run(Lane::Read, move |ledger| ledger.credentials().look_up(&token)).await?;
        let Some(IssuedToken { id, bearer: Bearer::Agent(agent), delegation, .. }) = issued else {
            return Ok(None);
        };
        let caller = Caller::new(agent.as_str()).with_claim(claims::TOKEN, id.as_str());
        let confine =
            |caller: Caller, it: Delegation| caller.with_claim(claims::BUDGET, it.budget.as_str());
        Ok(Some(delegation.into_iter().fold(caller, confine)))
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
