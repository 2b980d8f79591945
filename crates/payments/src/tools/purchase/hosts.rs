//! Keeping requests to the hosts that the policy allows.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use chain_exec::http::Guard;
use errors_core::{Result, ToolChainError};
use ledger::Lane;
use policy::Amount;
use serde_json::{Value, json};

use crate::Resources;
use crate::tools::Call;

pub(super) struct Hosts(pub(super) Arc<dyn Resources>);

impl Guard for Hosts {
    fn admit(&self, host: &str, address: Option<IpAddr>) -> Result<()> {
        self.0.policy()?.admit_host(host, address)
    }

    /// The policy covers a host that it names in full even on this machine, and so anywhere.
    fn admits_any_address(&self, host: &str) -> bool {
        self.admit(host, Some(Ipv4Addr::LOCALHOST.into())).is_ok()
    }
}

impl Call {
    /// Records a refusal that came before the ledger was asked. It stands even if this fails.
    pub(super) async fn audit_refusal(
        &self,
        url: String,
        amount: Option<&Amount>,
        error: &ToolChainError,
    ) {
        let Ok(Some(ledger)) = self.ledger().await else { return };
        let detail = |name| error.details.get(name).unwrap_or(&Value::Null);
        let facts = json!({
            "agent": self.agent,
            "key": self.arguments.key(),
            "tools": self.chain,
            "url": url,
            "host": detail("host"),
            "amount": amount.map(Amount::to_string),
            "rule": detail("policy_name"),
        });
        ledger
            .run(Lane::Write, move |ledger| ledger.audit("purchase_refused", facts.clone()))
            .await
            .ok();
    }
}
