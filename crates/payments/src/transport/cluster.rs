//! Sending a transaction to the cluster's nodes.

use async_trait::async_trait;
use errors_core::Result;
use ledger::{Attempt, Route, Session};
use wallet::Cluster;

use super::{Delivery, Transport};
use crate::async_ledger::AsyncLedger;
use crate::deadline::Deadline;

pub(crate) struct ClusterTransport<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) deadline: Deadline,
}

#[async_trait]
impl Transport for ClusterTransport<'_> {
    async fn send(
        &mut self,
        ledger: &AsyncLedger,
        _session: &mut Session,
        attempt: &Attempt,
        _is_redelivery: bool,
    ) -> Result<Delivery> {
        let sent = async {
            let bytes = ledger.signed_bytes(attempt).await?;
            self.deadline.bound(self.cluster.send(&bytes)).await
        };
        Ok(match sent.await {
            Ok(via) => Delivery::Acknowledged(Route::new(via.name, via.endpoint)),
            Err(fault) => Delivery::Failed(fault),
        })
    }
}
