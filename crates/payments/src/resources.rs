//! What payments need from the program around them.

use std::sync::Arc;

use async_trait::async_trait;
use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Ledger, Session};
use policy::{Assets, Policy};
use wallet::{Cluster, Signer};

/// Supplies the parts that a payment needs. Each is asked for only when a call needs it, so one
/// that is missing or slow to start does not stand in the way of the calls that can do without.
#[async_trait]
pub trait Resources: Send + Sync + 'static {
    /// The assets that amounts may be written in.
    fn assets(&self) -> &Assets;

    /// The policy as it is now. An error stops all spending.
    fn policy(&self) -> Result<Arc<Policy>>;

    /// The cluster to pay on.
    async fn cluster(&self) -> Result<Cluster>;

    /// The wallet's key.
    async fn signer(&self) -> Result<Arc<dyn Signer>>;

    /// The wallet's ledger. `None` says for certain that nothing was ever paid, and is only for
    /// when [`signer`](Self::signer) fails too.
    async fn ledger(&self) -> Result<Option<Ledger>>;

    /// The ledger if there already is one. A reconciler asks all the time, and must create nothing.
    async fn existing_ledger(&self) -> Result<Option<Ledger>> {
        self.ledger().await
    }

    /// Names the source of [`policy`](Self::policy), where projects with different policies share
    /// a ledger. A reconciler follows every payment, but signs only for those of its own origin.
    fn origin(&self) -> &str {
        ""
    }

    /// The base URLs of the catalogues that `x402_discover` searches. Without any there is no such tool.
    fn catalogs(&self) -> &[String] {
        &[]
    }

    /// Where approvers reach the console, with no slash at its end.
    fn console_url(&self) -> Option<&str> {
        None
    }

    /// Tells this server from the others, where all must have one [`policy`](Self::policy). That is
    /// then the policy of every payment in the ledger, whatever its origin.
    fn server(&self) -> Option<&str> {
        None
    }

    /// Whether `session` may be signed under [`policy`](Self::policy).
    fn governs(&self, session: &Session) -> bool {
        self.server().is_some() || session.origin == self.origin()
    }

    /// Names the setting behind an error that has no file yet, such as the endpoint that serves
    /// another network.
    fn locate(&self, error: ToolChainError) -> ToolChainError {
        error
    }

    /// Random bytes for a session's id.
    fn random(&self) -> Result<[u8; 12]> {
        let mut bytes = [0; 12];
        getrandom::fill(&mut bytes).map_err(|error| {
            ToolChainError::new(ErrorCode::InternalError, "The system gave no random numbers")
                .with_source(error.to_string())
        })?;
        Ok(bytes)
    }
}

/// [`Resources`] that are all at hand and never change.
pub struct Fixed {
    assets: Assets,
    policy: Arc<Policy>,
    ledger: Ledger,
    cluster: Cluster,
    signer: Arc<dyn Signer>,
}

impl Fixed {
    /// Pays from `signer`, whose ledger this must be.
    pub fn new(
        assets: Assets,
        policy: Policy,
        ledger: Ledger,
        cluster: Cluster,
        signer: Arc<dyn Signer>,
    ) -> Self {
        Self { assets, policy: Arc::new(policy), ledger, cluster, signer }
    }
}

#[async_trait]
impl Resources for Fixed {
    fn assets(&self) -> &Assets {
        &self.assets
    }

    fn policy(&self) -> Result<Arc<Policy>> {
        Ok(self.policy.clone())
    }

    async fn cluster(&self) -> Result<Cluster> {
        Ok(self.cluster.clone())
    }

    async fn signer(&self) -> Result<Arc<dyn Signer>> {
        Ok(self.signer.clone())
    }

    async fn ledger(&self) -> Result<Option<Ledger>> {
        Ok(Some(self.ledger.clone()))
    }
}
