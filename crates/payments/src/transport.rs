//! Where a payment's stored bytes go, and what came back.

mod cluster;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use errors_core::{Result, ToolChainError};
use ledger::{Attempt, Route, Session, TxSignature};

pub(crate) use self::cluster::ClusterTransport;
use crate::async_ledger::AsyncLedger;

/// A way to deliver a signed payment. Only the cluster's evidence ends one, whatever this says.
#[async_trait]
pub(crate) trait Transport: Send + Sync {
    /// Delivers the bytes that `ledger` has for `attempt`. If a response is stored, `session` is
    /// brought up to date. An error stops the driver, so it is for a ledger that fails.
    async fn send(
        &mut self,
        ledger: &AsyncLedger,
        session: &mut Session,
        attempt: &Attempt,
        is_redelivery: bool,
    ) -> Result<Delivery>;

    /// Asked around signing, and once more when the ledger is about to store the attempt.
    fn readiness(&self) -> Readiness {
        Arc::new(|| Ok(()))
    }

    /// How long the call then waits for the cluster's evidence, if not until its deadline.
    fn wait_for_evidence(&self, _session: &Session) -> Option<Duration> {
        None
    }
}

/// Fails if a payment that was signed now could not be delivered.
pub(crate) type Readiness = Arc<dyn Fn() -> Result<()> + Send + Sync>;

/// What came of sending.
pub(crate) enum Delivery {
    /// A node took the transaction.
    Acknowledged(Route),
    /// None is known to have, for this reason.
    Failed(ToolChainError),
    /// Another party is to submit it, and may have given an id that is proven to be its own.
    HandedOver(Option<TxSignature>),
}
