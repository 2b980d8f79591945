//! The transport that takes a signed payment to a seller.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chain_exec::http::{Fetch, Received, Reply};
use chain_exec::mcp::ToolCall;
use errors_core::{Advice, ErrorCode, Result, ToolChainError};
use ledger::{Attempt, Lane, Session, TxSignature};
use tokio::time::Instant;

use super::PAYMENT_REQUIRED;
use super::payload::PaymentPayload;
use crate::async_ledger::AsyncLedger;
use crate::deadline::Deadline;
use crate::driver::ONE_LOOK;
use crate::tools::Call;
use crate::transport::{Delivery, Readiness, Transport};

/// The least time that a seller is given to answer a payment, or a fifth of a short call.
const TIME_TO_ANSWER: Duration = Duration::from_secs(5);
/// How long a call that has no content waits to be able to say whether it paid.
const WAIT_WITHOUT_CONTENT: Duration = Duration::from_secs(2);

/// The other side of one call of `x402_fetch`, and what it has answered that the ledger lacks.
pub(super) struct Seller<'a> {
    pub(super) call: &'a Call,
    pub(super) fetch: Fetch<'a>,
    /// What is called at the URL of `fetch`, if that is an MCP server's.
    pub(super) tool: Option<ToolCall>,
    /// After this, it would have too little time to answer a payment.
    last_chance: Deadline,
    /// Why it gave no response, or why its redirect was not followed.
    pub(super) fault: Option<ToolChainError>,
    /// A response that the ledger could not take. It was paid for, so it is returned anyway.
    pub(super) unstored: Option<Arc<Reply>>,
    /// What it gave without asking for payment. Nothing shows that it is what was bought.
    pub(super) unpaid: Option<Reply>,
    /// False once this call has found that it takes no sign-in, or turns the paid wallet away.
    pub(super) may_let_in: bool,
}

#[async_trait]
impl Transport for Seller<'_> {
    async fn send(
        &mut self,
        ledger: &AsyncLedger,
        session: &mut Session,
        attempt: &Attempt,
        is_redelivery: bool,
    ) -> Result<Delivery> {
        let payload = PaymentPayload::load(ledger, attempt).await?;
        // Asking again finds where the request now leads. The payment stays the same bytes.
        let asked = if is_redelivery { Some(self.ask().await) } else { None };
        Ok(Delivery::HandedOver(match asked {
            Some(Err(fault)) => {
                self.fault = Some(fault);
                None
            }
            Some(Ok(reply)) if reply.status != PAYMENT_REQUIRED => {
                self.take_unpaid(ledger, session, &payload, reply).await?
            }
            Some(Ok(reply))
                if payload.origin == self.fetch.origin()
                    && let Ok(challenge) = self.challenge(&reply) =>
            {
                let signed_in = self.sign_in(&challenge).await;
                self.may_let_in = !matches!(signed_in, Ok(None));
                match signed_in {
                    Ok(Some(received)) => self.keep(ledger, session, &payload, received).await?,
                    // The same payment again cannot pay twice, whatever became of the sign-in.
                    Ok(None) | Err(_) => self.hand_over(ledger, session, &payload).await?,
                }
            }
            _ => self.hand_over(ledger, session, &payload).await?,
        }))
    }

    /// Most sellers answer a payment once, so to hang up on one is to lose what was bought.
    fn readiness(&self) -> Readiness {
        let (context, limit) = (self.call.context.clone(), self.call.time_limit);
        let last_chance = self.last_chance;
        Arc::new(move || match (context.is_stopping(), last_chance.outlasts(Duration::ZERO)) {
            (true, _) => Err(stopping()),
            (false, false) => Err(too_late(limit)),
            (false, true) => Ok(()),
        })
    }

    fn wait_for_evidence(&self, session: &Session) -> Option<Duration> {
        Some(match &self.unstored {
            // Waiting for the ledger again could cost the only copy.
            Some(_) => Duration::ZERO,
            None if session.is_delivered() => ONE_LOOK,
            None => WAIT_WITHOUT_CONTENT,
        })
    }
}

impl<'a> Seller<'a> {
    pub(super) fn new(call: &'a Call, fetch: Fetch<'a>, tool: Option<ToolCall>) -> Self {
        let left = call.context.deadline().saturating_duration_since(Instant::now());
        let last_chance =
            Deadline::after(left.saturating_sub(TIME_TO_ANSWER.min(call.time_limit / 5)));
        let (fault, unstored, unpaid) = (None, None, None);
        Self { call, fetch, tool, last_chance, fault, unstored, unpaid, may_let_in: true }
    }

    /// Sends `payload` to where the last request ended. Gives the transaction's id, if the receipt
    /// proves it.
    async fn hand_over(
        &mut self,
        ledger: &AsyncLedger,
        session: &mut Session,
        payload: &PaymentPayload,
    ) -> Result<Option<TxSignature>> {
        if payload.origin != self.fetch.origin() {
            self.fault = Some(moved(&payload.origin, &self.fetch.origin()));
            return Ok(None);
        }
        let received = match self.request_with(payload).await {
            Ok(received) => received,
            Err(fault) => {
                self.fault = Some(fault);
                let id = session.id.clone();
                *session = ledger.run(Lane::Write, move |it| it.note_unanswered(&id)).await?;
                return Ok(None);
            }
        };

        self.keep(ledger, session, payload, received).await
    }

    /// Stores what the seller has answered, and what that redirects to.
    async fn keep(
        &mut self,
        ledger: &AsyncLedger,
        session: &mut Session,
        payload: &PaymentPayload,
        mut received: Received,
    ) -> Result<Option<TxSignature>> {
        let transaction = payload.proven_by(&received.head);
        let redirect = received.head.is_redirect().then(|| received.head.clone());
        received.head = self.fetch.located(received.head);
        self.store(ledger, session, received).await?;
        if let Some(redirect) = redirect {
            self.chase(ledger, session, &redirect).await?;
        }
        Ok(transaction)
    }

    /// Keeps a response that needed no payment only if its receipt names this purchase's transaction.
    async fn take_unpaid(
        &mut self,
        ledger: &AsyncLedger,
        session: &mut Session,
        payload: &PaymentPayload,
        reply: Reply,
    ) -> Result<Option<TxSignature>> {
        let transaction = payload.proven_by(&reply);
        match transaction {
            Some(_) => self.store(ledger, session, reply.into()).await?,
            None => self.unpaid = Some(reply),
        }
        Ok(transaction)
    }
}

fn too_late(limit: Duration) -> ToolChainError {
    let message =
        format!("Too little of the call's {limit:?} was left for the seller to answer a payment");
    ToolChainError::new(ErrorCode::Timeout, message)
        .with_detail("timeout_ms", u64::try_from(limit.as_millis()).unwrap_or(u64::MAX))
        .with_hint("Keep the idempotency key. A longer `timeout` gives the seller more time.")
        .with_advice(Advice::REPEAT)
}

/// Whoever tells a server to stop may kill it a moment later.
fn stopping() -> ToolChainError {
    let message = "Bursar is stopping, and would not be there for the seller's answer to a payment";
    ToolChainError::new(ErrorCode::ToolChainFailed, message)
        .with_cause("CANCELLED", "the server was told to stop")
        .with_hint("It can be bought once Bursar runs again.")
        .with_advice(Advice::REPEAT)
}

fn moved(from: &str, to: &str) -> ToolChainError {
    let message = format!("The request now leads to {to}, and the payment goes only to {from}");
    ToolChainError::new(ErrorCode::UpstreamError, message)
}
