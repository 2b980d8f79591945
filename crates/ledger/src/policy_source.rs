//! Which policy a decision is made under.

use std::ops::Deref;
use std::sync::Arc;

use errors_core::{ErrorCode, Fix, ToolChainError};
use policy::Policy;
use serde_json::{Value, json};

use crate::Actor;
use crate::error::{Result, StoreError};
use crate::tables::Tables;
use crate::write_tx::WriteTx;

/// The origin of every payment on a ledger whose servers share one policy.
pub const SHARED_ORIGIN: &str = "fleet";

/// Where the ledger gets the policy. It asks once it holds the write lock, so that an edit counts
/// for a payment that was still waiting for its turn.
pub trait PolicySource {
    /// The policy as it is now. After an error nothing is written.
    fn read(&self) -> Result<impl Deref<Target = Policy>, ToolChainError>;

    /// Tells this server from the others, if the ledger's servers must all have one policy.
    fn server(&self) -> Option<&str> {
        None
    }
}

impl PolicySource for Policy {
    fn read(&self) -> Result<impl Deref<Target = Policy>, ToolChainError> {
        Ok(self)
    }
}

impl PolicySource for Arc<Policy> {
    fn read(&self) -> Result<impl Deref<Target = Policy>, ToolChainError> {
        Ok(&**self)
    }
}

impl WriteTx<'_> {
    /// The policy for a payment from `origin`. A version is audited before its first decision.
    pub(crate) fn policy<'s>(
        self,
        source: &'s impl PolicySource,
        origin: &str,
    ) -> Result<impl Deref<Target = Policy> + 's> {
        let policy = source.read().map_err(StoreError::Policy)?;
        match source.server() {
            Some(server) => self.agree_on(&policy, server)?,
            None => self.note_version(&policy, origin)?,
        }
        Ok(policy)
    }

    /// Makes `policy` the one that all servers must have, on the operator's word.
    pub(crate) fn publish(self, policy: &Policy, server: &str, by: &Actor) -> Result<()> {
        self.audit("policy_published", json!({"by": by}))?;
        self.share(policy, server)
    }

    fn agree_on(self, policy: &Policy, server: &str) -> Result<()> {
        match agreement(self.tables, policy, server)? {
            Agreement::Known => Ok(()),
            Agreement::Same | Agreement::Edit => self.share(policy, server),
        }
    }

    fn share(self, policy: &Policy, server: &str) -> Result<()> {
        self.tables.replace_server_policy(server, policy.source())?;
        self.note_version(policy, SHARED_ORIGIN)
    }

    fn note_version(self, policy: &Policy, origin: &str) -> Result<()> {
        if !self.tables.replace_policy(origin, policy.source())? {
            return Ok(());
        }
        let rules: Value = serde_json::from_str(policy.source())?;
        self.audit("policy", json!({"origin": origin, "path": policy.path(), "policy": rules}))
    }
}

/// How a server's policy stands to the shared one, if it may be used.
#[derive(PartialEq, Eq)]
pub(crate) enum Agreement {
    /// It is that one, as the ledger knows.
    Known,
    /// It is that one, and the server is new or has caught up.
    Same,
    /// It takes that one's place.
    Edit,
}

/// A server's policy replaces the shared one only as an edit of it: the server must have had that
/// one before. So neither a server that lags nor a new one can bring in its own.
pub(crate) fn agreement(tables: Tables, policy: &Policy, server: &str) -> Result<Agreement> {
    let (shared, last) = tables.policies_of(SHARED_ORIGIN, server)?;
    match (shared.as_deref() == Some(policy.source()), last.is_some() && last == shared) {
        (true, true) => Ok(Agreement::Known),
        (true, false) => Ok(Agreement::Same),
        (false, true) => Ok(Agreement::Edit),
        (false, false) if !tables.has_servers()? => Ok(Agreement::Edit),
        (false, false) => Err(StoreError::Policy(not_shared(policy))),
    }
}

fn not_shared(policy: &Policy) -> ToolChainError {
    let message = "This server's policy is not the one that the ledger's other servers enforce";
    ToolChainError::new(ErrorCode::ConfigValidationError, message)
        .with_detail("reason", "policy_not_shared")
        .with_extension(Fix::Hint)
        .in_file(policy.path(), None)
        .with_hint(
            "The operator must give this server the others' policy, or run `bursar policy publish` \
             here to put this one in force. Then repeat the call.",
        )
}
