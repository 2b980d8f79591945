//! Approvers' sign-ins to the console.
//!
//! A browser holds a secret of its own and never the token, so what is stolen from it expires.

use std::time::Duration;

use serde_json::json;

use crate::token::hash_of;
use crate::{Actor, Bearer, Credentials, IssuedToken, LedgerError};

impl Credentials<'_> {
    /// Lets `secret` speak for the approver whose token this is, for `lifetime` or until the token
    /// is revoked. `None` for any other token, and then nothing is written.
    pub fn sign_in(
        &self,
        token: &str,
        secret: &str,
        lifetime: Duration,
    ) -> Result<Option<Actor>, LedgerError> {
        if !matches!(self.bearer_of(token)?, Some(Bearer::Approver(_))) {
            return Ok(None);
        }
        self.0.write(|tx| {
            let Some(issued) = tx.tables.token(&hash_of(token))? else { return Ok(None) };
            tx.tables.delete_expired_sign_ins(tx.now)?;
            tx.tables.insert_sign_in(&hash_of(secret), &issued, tx.now.plus(lifetime))?;
            let approver = at_console(issued);
            tx.audit("signed_in", json!({"by": approver}))?;
            Ok(approver)
        })
    }

    /// Whom `secret` speaks for. Nothing is cached, so a revocation holds at once in every process.
    pub fn signed_in(&self, secret: &str) -> Result<Option<Actor>, LedgerError> {
        let token = self.0.read_now(|tables, now| tables.signed_in_with(&hash_of(secret), now));
        Ok(token?.and_then(at_console))
    }

    /// Ends that one sign-in.
    pub fn sign_out(&self, secret: &str) -> Result<(), LedgerError> {
        self.0.write(|tx| tx.tables.delete_sign_in(&hash_of(secret)))
    }
}

fn at_console(token: IssuedToken) -> Option<Actor> {
    let Bearer::Approver(name) = token.bearer else { return None };
    Some(Actor::at_console(&name, &token.id))
}
