//! Approvers' sign-ins. Issuing a token starts the ledger, so without one nobody can sign in.

use std::time::Duration;

use errors_core::Result;
use ledger::{Actor, Lane};

use super::Operator;

impl Operator {
    /// Lets `secret` speak for the approver whose token this is, for `lifetime` or until the token
    /// is revoked. `None` for any other token.
    pub async fn sign_in(
        &self,
        token: &str,
        secret: &str,
        lifetime: Duration,
    ) -> Result<Option<Actor>> {
        let (token, secret) = (token.to_owned(), secret.to_owned());
        self.ask(Lane::Write, move |ledger| ledger.credentials().sign_in(&token, &secret, lifetime))
            .await
    }

    /// Whom `secret` speaks for just now.
    pub async fn signed_in(&self, secret: &str) -> Result<Option<Actor>> {
        let secret = secret.to_owned();
        self.ask(Lane::Read, move |ledger| ledger.credentials().signed_in(&secret)).await
    }

    /// Ends that one sign-in.
    pub async fn sign_out(&self, secret: &str) -> Result<()> {
        let secret = secret.to_owned();
        self.ask(Lane::Write, move |ledger| ledger.credentials().sign_out(&secret)).await
    }
}
