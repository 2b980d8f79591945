//! Bearer tokens, as the ledger knows them.

use async_trait::async_trait;
use errors_core::Result;
use ledger::Bearer;
use server::Authenticator;

use super::on_ledger;
use super::resources::LazyResources;

/// Nothing is remembered, so a token that any process revokes fails on its next request.
#[async_trait]
impl Authenticator for LazyResources {
    async fn agent_of(&self, token: &str) -> Result<Option<String>> {
        // Issuing a token starts the ledger, so without one there are none.
        let Some(ledger) = self.ledger_if_any().await? else { return Ok(None) };
        let token = token.to_owned();
        Ok(match on_ledger(&ledger, move |ledger| ledger.credentials().bearer_of(&token)).await? {
            Some(Bearer::Agent(agent)) => Some(agent.to_string()),
            _ => None,
        })
    }
}
