//! What an agent asked to have paid.

use policy::{Address, Amount, Request, Subject, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Agent, Cost, PaymentKind};

/// A payment in the agent's own words. One idempotency key stands for one set of terms.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Terms {
    /// How much the recipient gets.
    pub amount: Amount,
    /// An address or a contact, as it was written.
    pub recipient: String,
    /// Why. It never goes on the cluster.
    pub purpose: Option<String>,
    /// An invoice number, which is paid to one address once.
    pub reference: Option<String>,
    /// Anything else that the agent wants kept with the payment.
    pub metadata: Option<Value>,
    /// It is not paid before this time.
    pub execute_at: Option<Timestamp>,
    /// Whether it waits for approval even if no rule asks.
    pub asks_approval: bool,
    /// What it is for.
    #[serde(rename = "purchase", default, skip_serializing_if = "PaymentKind::is_default")]
    pub kind: PaymentKind,
}

impl Terms {
    /// A transfer of `amount` to `recipient`, with nothing else said.
    pub fn new(amount: Amount, recipient: impl Into<String>) -> Self {
        Self {
            amount,
            recipient: recipient.into(),
            purpose: None,
            reference: None,
            metadata: None,
            execute_at: None,
            asks_approval: false,
            kind: PaymentKind::Transfer,
        }
    }

    /// What the policy's rules choose by, when `agent` pays these terms through `tools`.
    pub(crate) fn subject(
        &self,
        agent: &Agent,
        tools: &[String],
        payee: Address,
        account: Option<Address>,
    ) -> Subject {
        let mut subject = Subject::new(agent.as_str());
        (subject.payee, subject.account, subject.tools) = (Some(payee), account, tools.to_vec());
        subject.host = self.kind.request().map(|purchase| purchase.host.clone());
        subject
    }

    /// The payment as the policy sees it.
    pub(crate) fn request(&self, subject: Subject, cost: Cost) -> Request {
        Request::new(self.amount.clone())
            .with_fees(cost.total())
            .about(subject)
            .asking_approval(self.asks_approval)
    }

    /// The reference as it is compared: `INV-7` and ` inv-7` are one invoice.
    pub(crate) fn invoice(&self) -> Option<String> {
        self.reference.as_ref().map(|reference| reference.trim().to_lowercase())
    }
}
