//! The one policy of a ledger that several servers share.

use crate::error::StoreError;
use crate::policy_source::{Agreement, agreement};
use crate::{Actor, Ledger, LedgerError, PolicySource, SHARED_ORIGIN};

impl Ledger {
    /// Fails unless a server's policy is the shared one, or an edit of it, which then replaces it.
    /// Every decision does the same, so this only makes an edit reach the other servers sooner.
    pub fn share_policy(&self, source: &impl PolicySource) -> Result<(), LedgerError> {
        if source.server().is_none() {
            return Ok(());
        }
        self.write(|tx| tx.policy(source, SHARED_ORIGIN).map(drop))
    }

    /// Fails as [`Self::share_policy`] would, and writes nothing. False for an edit that is not yet
    /// in force.
    pub fn check_policy(&self, source: &impl PolicySource) -> Result<bool, LedgerError> {
        let Some(server) = source.server() else { return Ok(true) };
        let policy = source.read().map_err(StoreError::Policy)?;
        self.read(|tables| Ok(agreement(tables, &policy, server)? != Agreement::Edit))
    }

    /// Makes a server's policy the shared one, whatever that was, if the servers share one.
    pub fn publish_policy(
        &self,
        source: &impl PolicySource,
        by: &Actor,
    ) -> Result<(), LedgerError> {
        let Some(server) = source.server() else { return Ok(()) };
        self.write(|tx| tx.publish(&*source.read().map_err(StoreError::Policy)?, server, by))
    }
}
