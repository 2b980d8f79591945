//! Keeping requests to the hosts that the policy allows.

use std::net::IpAddr;
use std::sync::Arc;

use chain_exec::http::{Guard, Reply};
use errors_core::{ErrorCode, Result, ToolChainError};
use serde_json::{Value, json};

use super::Buyer;
use crate::Resources;

pub(super) struct Hosts(pub(super) Arc<dyn Resources>);

impl Guard for Hosts {
    fn admit(&self, host: &str, address: Option<IpAddr>) -> Result<()> {
        self.0.policy()?.admit_host(host, address)
    }
}

impl Buyer<'_> {
    /// Makes the request without a payment.
    pub(super) async fn ask(&mut self) -> Result<Reply> {
        let reply = self.fetch.send().await;
        if let Err(error) = &reply
            && error.code == ErrorCode::PolicyViolation
        {
            self.audit_refusal(error).await;
        }
        reply
    }

    /// Records a refusal that came before the ledger was asked. It stands even if this fails.
    pub(super) async fn audit_refusal(&self, error: &ToolChainError) {
        let Ok(Some(ledger)) = self.call.ledger().await else { return };
        let detail = |name| error.details.get(name).unwrap_or(&Value::Null);
        let facts = json!({
            "agent": self.call.agent,
            "key": self.call.arguments.key(),
            "tools": self.call.chain,
            "url": self.fetch.url(),
            "host": detail("host"),
            "amount": detail("requested_amount"),
            "rule": detail("policy_name"),
        });
        ledger.run(move |ledger| ledger.audit("purchase_refused", facts)).await.ok();
    }
}
