//! One agent's calls, with typed arguments and results for the two that pay.

use std::collections::BTreeMap;

use chain_exec::{Caller, Toolbox};
use errors_core::{Effect, ErrorCode, Result, ToolChainError};
use ledger::{SessionId, Status, TxSignature};
use policy::{Amount, Assets};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// One agent's way to its tools. It cannot approve, unfreeze or read another agent's payments.
///
/// It borrows its [`Bursar`](crate::Bursar), so no call is made without the background work that
/// finishes payments. For several tasks, share the `Bursar` in an `Arc`.
#[derive(Clone, Debug)]
pub struct Agent<'a> {
    caller: Caller,
    toolbox: &'a Toolbox,
    assets: &'a Assets,
}

/// The arguments of [`Agent::pay`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Pay(Value);

/// The arguments of [`Agent::fetch`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Fetch(Value);

/// A payment that has been made, or that is still under way or waiting.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Payment {
    /// Its id.
    pub session_id: SessionId,
    /// Where it stands.
    pub status: Status,
    /// Whether the money has moved. If not, repeat the call with the same key to learn more.
    pub paid: bool,
    /// What the recipient gets.
    pub amount: Amount,
    /// Its transaction's id on the cluster, once that is known.
    pub tx_signature: Option<TxSignature>,
    /// Whether an earlier call with this key began it.
    pub replayed: bool,
    /// What to do next, if anything.
    pub hint: Option<String>,
}

/// A response, and what was paid for it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fetched {
    /// The HTTP status. It is 402 while the payment waits for approval.
    pub status_code: u16,
    /// With names in lower case.
    pub headers: BTreeMap<String, String>,
    /// Parsed if it is JSON, and otherwise its text.
    pub body: Value,
    /// Whether `body` is only a part.
    pub truncated: bool,
    /// The call that reads on, or that follows a payment which waits.
    pub next: Option<errors_core::NextCall>,
    /// `None` if the request was free.
    pub payment: Option<Payment>,
    /// What to do next, if anything.
    pub hint: Option<String>,
}

impl Pay {
    /// `amount` to an address or a contact. However often it is repeated, one key pays once.
    pub fn new(amount: Amount, recipient: &str, idempotency_key: &str) -> Self {
        let amount = amount.to_string();
        Self(json!({"amount": amount, "recipient": recipient, "idempotency_key": idempotency_key}))
    }

    /// Says why, for the operator.
    pub fn purpose(self, purpose: &str) -> Self {
        Self(with(self.0, "purpose", purpose))
    }

    /// Names an invoice, which is paid to one recipient once.
    pub fn reference(self, reference: &str) -> Self {
        Self(with(self.0, "reference", reference))
    }

    /// Says that an equal payment just before is no mistake.
    pub fn allow_duplicate(self) -> Self {
        Self(with(self.0, "allow_duplicate", true))
    }
}

impl Fetch {
    /// A GET of `url`. However often it is repeated, one key pays once.
    pub fn new(url: &str, idempotency_key: &str) -> Self {
        Self(json!({"url": url, "idempotency_key": idempotency_key}))
    }

    /// Uses another HTTP method.
    pub fn method(self, method: &str) -> Self {
        Self(with(self.0, "method", method))
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.0["headers"][name] = value.into();
        self
    }

    /// Sends a body: a string as it is, and any other value as JSON.
    pub fn body(self, body: impl Into<Value>) -> Self {
        Self(with(self.0, "body", body))
    }

    /// Pays no more than this, whatever the policy allows.
    pub fn max_amount(self, amount: &Amount) -> Self {
        Self(with(self.0, "max_amount", amount.to_string()))
    }

    /// Says why, for the operator.
    pub fn purpose(self, purpose: &str) -> Self {
        Self(with(self.0, "purpose", purpose))
    }
}

impl<'a> Agent<'a> {
    pub(crate) fn new(name: String, toolbox: &'a Toolbox, assets: &'a Assets) -> Self {
        Self { caller: Caller::new(name), toolbox, assets }
    }

    /// The same agent, confined to the task budget that `x402_open_budget` gave this id.
    #[must_use]
    pub fn within(self, budget_id: &str) -> Self {
        Self { caller: self.caller.with_claim(payments::claims::BUDGET, budget_id), ..self }
    }

    /// Pays under the policy, as the tool `x402_pay` does, and waits for the cluster to confirm it.
    pub async fn pay(&self, pay: &Pay) -> Result<Payment> {
        self.payment(&self.call("x402_pay", pay.0.clone()).await?)
    }

    /// Makes a request, and pays under the policy if the answer is 402, as the tool `x402_fetch`
    /// does.
    pub async fn fetch(&self, fetch: &Fetch) -> Result<Fetched> {
        let mut result = self.call("x402_fetch", fetch.0.clone()).await?;
        let payment = Some(&result["payment"]).filter(|payment| !payment.is_null());
        Ok(Fetched {
            status_code: field(&result, "status_code")?,
            headers: field(&result, "headers")?,
            truncated: field(&result, "truncated")?,
            next: field(&result, "next")?,
            payment: payment.map(|payment| self.payment(payment)).transpose()?,
            hint: field(&result, "hint")?,
            body: result["body"].take(),
        })
    }

    /// Calls any tool that this agent is given, with its arguments as a JSON object.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        self.toolbox.refresh_for(tool).await;
        self.toolbox.call(tool, arguments, self.caller.clone()).await
    }

    fn payment(&self, session: &Value) -> Result<Payment> {
        let amount = self.assets.parse_amount(&field::<String>(session, "amount")?);
        Ok(Payment {
            session_id: field(session, "session_id")?,
            status: field(session, "status")?,
            paid: field(session, "paid")?,
            amount: amount.map_err(|error| unreadable("amount").with_source(error))?,
            tx_signature: field(session, "tx_signature")?,
            replayed: field(session, "replayed")?,
            hint: field(session, "hint")?,
        })
    }
}

fn with(mut arguments: Value, name: &str, value: impl Into<Value>) -> Value {
    arguments[name] = value.into();
    arguments
}

fn field<T: DeserializeOwned>(result: &Value, name: &str) -> Result<T> {
    T::deserialize(&result[name]).map_err(|error| unreadable(name).with_source(error))
}

fn unreadable(field: &str) -> ToolChainError {
    let message = format!("The call succeeded, but its `{field}` could not be read");
    ToolChainError::new(ErrorCode::InternalError, message)
        .with_effect(Effect::Unknown)
        .with_hint("Do not pay under a new key. `Agent::call` gives the result as it is.")
}
