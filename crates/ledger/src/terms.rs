//! What an agent asked to have paid.

use policy::{Address, Amount, Memo, Request, Subject, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Agent, Cost, Parent, PaymentKind, Repeat};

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
    /// Public text for the recipient, as the payer or a link gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memo: Option<Memo>,
    /// The memo that the policy's contact has, if the payer gave none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contact_memo: Option<Memo>,
    /// The references of a Solana Pay link. Together they are paid once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub link_references: Vec<Address>,
    /// Present if it is an instalment of a series.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Repeat>,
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
            memo: None,
            contact_memo: None,
            link_references: Vec::new(),
            repeat: None,
            execute_at: None,
            asks_approval: false,
            kind: PaymentKind::Transfer,
        }
    }

    /// The memo that its transaction has.
    pub fn public_memo(&self) -> Option<&Memo> {
        self.memo.as_ref().or(self.contact_memo.as_ref())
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
    pub(crate) fn request(&self, subject: Subject, cost: Cost, parent: Option<&Parent>) -> Request {
        Request::new(self.amount.clone())
            .with_fees(cost.total())
            .about(subject)
            .asking_approval(self.asks_approval)
            .part_of(parent.map(|it| it.totals.clone()).unwrap_or_default())
    }

    /// The reference as it is compared: `INV-7` and ` inv-7` are one invoice.
    pub(crate) fn invoice(&self) -> Option<String> {
        self.reference.as_ref().map(|reference| reference.trim().to_lowercase())
    }
}
