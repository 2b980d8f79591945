//! Recording the purchases that are refused before there is a session.

use errors_core::ToolChainError;
use ledger::Lane;
use policy::Amount;
use serde_json::{Value, json};

use crate::tools::Call;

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
