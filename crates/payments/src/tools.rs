//! The `payment` primitive: one agent's way to its own payments, and to nobody else's.

mod admission;
mod arguments;
mod batch;
mod budgets;
mod cap;
mod clock;
mod completion;
mod content;
mod discover;
mod effect;
mod funds;
mod link;
mod open;
mod patience;
mod plan;
mod purchase;
mod read;
mod refusals;
mod rent;
mod review;
mod schedule;
mod series;
mod spend;
mod terms;
mod view;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use chain_exec::http::CONFIG_KEYS;
use chain_exec::mcp::ToolCall;
use chain_exec::{Annotations, CallContext, Completion, Draft, Finding, Landing, Primitive};
use errors_core::{Result, ToolChainError};
use futures::future::BoxFuture;
use ledger::{Agent, Lane, Session, SessionId};
use serde_json::{Value, json};
use tokio::sync::{OnceCell, OwnedSemaphorePermit};
use tokio::time::Instant;
use wallet::Pubkey;

use self::arguments::{Arguments, Operation};
use crate::async_ledger::AsyncLedger;
use crate::deadline::{CALL_TIME, Deadline};
use crate::in_flight::{InFlightGuard, Name};
use crate::journal::LedgerJournal;
use crate::{Payments, claims};
use chain_exec::ToolboxBuilder;

macro_rules! manifests {
    ($($file:literal),* $(,)?) => {
        &[$(($file, include_str!(concat!("../manifests/", $file)))),*]
    };
}

/// File name and text, in the order in which agents see them. Each has a schema that pins its
/// `operation`, so that a tool which inherits its annotations cannot do something else.
pub(crate) const MANIFESTS: &[(&str, &str)] = manifests![
    "x402_pay.yaml",
    "x402_pay_batch.yaml",
    "x402_initialize_payment.yaml",
    "x402_authorize_transaction.yaml",
    "x402_verify_settlement.yaml",
    "x402_cancel_payment.yaml",
    "x402_query_balance.yaml",
    "x402_estimate_fees.yaml",
    "x402_list_payments.yaml",
    "x402_fetch.yaml",
    "x402_call.yaml",
    "x402_read_content.yaml",
    "x402_quote.yaml",
    "x402_discover.yaml",
    "x402_open_budget.yaml",
    "x402_close_budget.yaml",
    "x402_issue_token.yaml",
];

const PRIMITIVE: &str = "payment";

pub(crate) struct PaymentPrimitive(pub(crate) Payments);

/// One call by one agent.
struct Call {
    payments: Payments,
    /// This call's place among the payments at once, from when it is admitted.
    place: OnceCell<OwnedSemaphorePermit>,
    /// The token account that this call goes first to create, if there is one.
    new_account: OnceLock<InFlightGuard<Pubkey>>,
    /// The called tool first.
    chain: Vec<String>,
    agent: Agent,
    arguments: Arguments,
    deadline: Deadline,
    time_limit: Duration,
    /// When the call ends, if that has been put off for a slow seller.
    extended_to: Arc<OnceLock<Instant>>,
    /// With the deadline that a seller has.
    context: CallContext,
}

impl std::ops::Deref for Call {
    type Target = Payments;

    fn deref(&self) -> &Payments {
        &self.payments
    }
}

impl PaymentPrimitive {
    fn call(&self, config: Value, context: &CallContext) -> Call {
        let time_limit =
            if is_fetch(&config) { self.0.http.time_limit(&config) } else { CALL_TIME };
        let time_limit = context.share().map_or(time_limit, |share| share.min(time_limit));
        let (deadline, for_seller) = patience::deadlines(time_limit);
        Call {
            deadline: if is_fetch(&config) { deadline } else { Deadline::of_call(time_limit) },
            time_limit,
            extended_to: Arc::default(),
            context: context.clone().with_deadline(for_seller),
            payments: self.0.clone(),
            place: OnceCell::new(),
            new_account: OnceLock::new(),
            chain: context.chain().to_vec(),
            agent: Agent::new(context.agent()),
            arguments: Arguments::new(config),
        }
    }
}

/// Whether the config describes an HTTP request.
fn is_fetch(config: &Value) -> bool {
    config["operation"] == "fetch" || is_quote(config)
}

fn is_quote(config: &Value) -> bool {
    config["operation"] == "quote"
}

#[async_trait]
impl Primitive for PaymentPrimitive {
    fn id(&self) -> &str {
        PRIMITIVE
    }

    fn config_schema(&self) -> Option<Value> {
        Some(Arguments::schema())
    }

    fn spends(&self) -> bool {
        true
    }

    fn pays(&self, config: Draft<'_>) -> bool {
        use Operation::{Authorize, Fetch, Initialize, Pay, PayBatch};
        matches!(
            Arguments::new(config.fixed()).operation(),
            Ok(Pay | PayBatch | Initialize | Authorize | Fetch) | Err(_)
        )
    }

    fn review(&self, config: Draft<'_>) -> Vec<Finding> {
        let mut findings = review::findings(config, self.0.resources.assets());
        if is_fetch(&config.fixed()) {
            findings.extend(self.0.http.review_for_spending(config));
        }
        findings
    }

    /// A file that fixes the URL may add credentials for it, so it alone says what else is sent.
    fn narrowed_to(&self, config: Draft<'_>) -> Option<&[&str]> {
        let url = if config.text("/url_template").is_some() { "/url_template" } else { "/url" };
        let kept: &[&str] = match review::calls_tool(config) {
            _ if is_quote(&config.fixed()) => &[],
            true => &["idempotency_key", "budget", "tool", "arguments"],
            false => &["idempotency_key", "budget"],
        };
        (is_fetch(&config.fixed()) && !config.is_argument(url)).then_some(kept)
    }

    /// A memo could lead to another account at an exchange, and a repeat would pay many times.
    fn withheld(&self, config: Draft<'_>) -> &[&str] {
        let is_open = ["/amount", "/recipient", "/idempotency_key", "/reference"]
            .iter()
            .all(|it| config.is_argument(it));
        let pays = matches!(config.fixed()["operation"].as_str(), Some("pay" | "initialize"));
        if pays && !is_open { &["memo", "repeat"] } else { &[] }
    }

    fn credentials(&self, config: Draft<'_>) -> Vec<String> {
        [self.0.http.credentials(config), ToolCall::credentials(config)].concat()
    }

    /// A key pays once, but a free request is made each time. Where the caller chooses the method,
    /// the caller can judge that.
    fn annotations(&self, config: Draft<'_>) -> Annotations {
        let (fixed, mut annotations) = (config.fixed(), Annotations::default());
        if is_quote(&fixed) {
            // As for any request, and one whose method is not known may do anything.
            let request = self.0.http.annotations(config);
            annotations.read_only = request.read_only.or(Some(false));
            annotations.idempotent = request.idempotent.or(Some(false));
            annotations.destructive =
                Some(request.read_only.is_none() || request.destructive.is_some());
        } else if is_fetch(&fixed) {
            let is_chosen = config.has_arguments("/method") && fixed["idempotent"] != false;
            let is_harmless = self.0.http.annotations(config).idempotent == Some(true);
            annotations.idempotent = Some(is_chosen || is_harmless);
        }
        annotations
    }

    fn time_limit(&self, config: &Value) -> Duration {
        match is_fetch(config) {
            true => self.0.http.time_limit(config) + patience::most_added(config),
            false => CALL_TIME,
        }
    }

    fn holds_secrets(&self, key: &str) -> bool {
        key == "arguments" || self.0.http.holds_secrets(key)
    }

    fn secrets_within(&self, key: &str, secret: &str) -> Vec<String> {
        self.0.http.secrets_within(key, secret)
    }

    fn encode(&self, landing: &Landing<'_>) -> Result<Value, String> {
        match landing.pointer.split('/').nth(1) {
            Some(key) if CONFIG_KEYS.contains(&key) => self.0.http.encode(landing),
            _ => Ok(landing.value.clone()),
        }
    }

    async fn run(&self, config: Value, context: &CallContext) -> Result<Value> {
        let call = self.call(config, context);
        let answer = async {
            match call.run().await {
                Err(error) => {
                    Err(Box::pin(call.with_true_effect(call.resources.locate(error))).await)
                }
                Ok(result) => Ok(view::with_approval_urls(result, call.resources.console_url())),
            }
        };
        call.in_time(answer).await
    }

    fn completion(&self, config: Draft<'_>, result: &Value) -> Completion {
        let operation = Arguments::new(config.fixed()).operation();
        operation.map_or(Completion::Done, |operation| completion::of(operation, result))
    }

    /// A key pays once. But a request that has no payment may have been free, and carried out.
    async fn is_repeatable(&self, config: &Value, context: &CallContext) -> Option<bool> {
        let call = self.call(config.clone(), context);
        match call.arguments.operation().ok()? {
            Operation::Fetch => {
                let is_paid_for = call.keyed_session().await.is_ok_and(|it| it.is_some());
                Some(is_paid_for || self.0.http.is_idempotent(call.arguments.config()))
            }
            Operation::Initialize => Some(call.arguments.key().is_some()),
            Operation::Quote => None,
            _ => Some(true),
        }
    }

    fn places_of_next(&self, result: &Value) -> Vec<String> {
        let listed = 0..result["payments"].as_array().map_or(0, Vec::len);
        let listed = listed.map(|index| format!("/payments/{index}"));
        listed.chain(["", "/payment"].map(str::to_owned)).collect()
    }

    async fn refuse(
        &self,
        config: Value,
        context: &CallContext,
        error: ToolChainError,
    ) -> ToolChainError {
        let call = self.call(config, context);
        let error = error.with_validation_errors(call.problems());
        let answer = async { Ok(call.with_true_effect(error).await) };
        call.in_time(answer).await.unwrap_or_else(|timeout| timeout)
    }
}

impl Call {
    async fn run(&self) -> Result<Value> {
        // Boxed, so that a call takes the memory of its own operation and not of the largest.
        let operation: BoxFuture<'_, _> = match self.arguments.operation()? {
            Operation::Pay => Box::pin(self.pay()),
            Operation::PayBatch => Box::pin(self.pay_batch()),
            Operation::Initialize => Box::pin(self.initialize()),
            Operation::Authorize => Box::pin(self.authorize()),
            Operation::Cancel => Box::pin(self.cancel()),
            Operation::Verify => Box::pin(self.verify()),
            Operation::List => Box::pin(self.list()),
            Operation::Balance => Box::pin(self.balance()),
            Operation::Estimate => Box::pin(self.estimate()),
            Operation::Fetch => Box::pin(self.fetch()),
            Operation::Quote => Box::pin(self.quote()),
            Operation::Discover => Box::pin(self.discover()),
            Operation::ReadContent => Box::pin(self.read_content()),
            Operation::OpenBudget => Box::pin(self.open_budget()),
            Operation::CloseBudget => Box::pin(self.close_budget()),
            Operation::IssueToken => Box::pin(self.issue_token()),
        };
        operation.await
    }

    fn key_name(&self) -> Option<Name> {
        Some(Name::Key(self.agent.clone(), self.arguments.key()?))
    }

    /// Until this is dropped, no other call may say that the key has no payment.
    fn begin_opening(&self) -> Option<InFlightGuard<Name>> {
        self.key_name().map(|key| self.opening.begin(&key))
    }

    async fn ledger(&self) -> Result<Option<AsyncLedger>> {
        AsyncLedger::find(&*self.resources).await
    }

    /// Another agent's session is as good as none, and so is one outside the call's budget. A
    /// series' id names its first instalment.
    async fn find_session(&self, id: &SessionId) -> Result<Option<(AsyncLedger, Session)>> {
        let Some(ledger) = self.ledger().await? else { return Ok(None) };
        let id = id.clone();
        let find = move |it: &ledger::Ledger| match id.as_str().starts_with("series_") {
            true => Ok(it.members(&ledger::ParentId::new(id.as_str()))?.into_iter().next()),
            false => it.session(&id),
        };
        let session = ledger.run(Lane::Read, find).await?;
        Ok(session.filter(|session| self.may_see(session)).map(|session| (ledger, session)))
    }

    fn may_see(&self, session: &Session) -> bool {
        session.agent == self.agent && session.is_within(&self.budgets())
    }

    /// The session that the `session_id` argument names.
    async fn named_session(&self) -> Result<(AsyncLedger, Session)> {
        let id = SessionId::new(self.arguments.required("session_id")?);
        let (ledger, session) =
            self.find_session(&id).await?.ok_or_else(|| refusals::not_found(&id))?;
        log_as(&session);
        Ok((ledger, session))
    }
}

/// Puts the session's id on the call's log lines.
fn log_as(session: &Session) {
    tracing::Span::current().record("session", session.id.as_str());
}

impl Payments {
    /// Adds the `payment` primitive and the tools that resolve to it, and `steps` with the ledger as
    /// its journal. It also counts failed calls, for [`save_error_counts`](Self::save_error_counts).
    pub fn install(&self, toolbox: ToolboxBuilder) -> ToolboxBuilder {
        let toolbox = toolbox.primitive(Arc::new(PaymentPrimitive(self.clone())));
        let budget = json!({"name": claims::BUDGET, "type": "string", "description": "A budget_id to pay under."});
        let journal = Arc::new(LedgerJournal(Arc::clone(&self.resources)));
        let toolbox = toolbox.steps(journal).claim_of_steps(budget).observer(self.errors.clone());
        let has_catalogs = !self.resources.catalogs().is_empty();
        let manifests = MANIFESTS.iter().filter(|it| has_catalogs || it.0 != "x402_discover.yaml");
        manifests.fold(toolbox, |toolbox, &(file, yaml)| toolbox.builtin(file, yaml))
    }
}
