//! `x402_fetch`: a request, and a payment if its answer is 402.
//!
//! A purchase is a session like any other, with two differences. Only an agent's call signs for it,
//! because only a call has the request. And its signed bytes go to the seller, not to a node, so
//! nothing but the cluster can say what became of them.

mod exchange;
mod hosts;
mod keeping;
mod offers;
mod outcome;
mod payload;

use std::sync::Arc;
use std::time::Duration;

use chain_exec::http::{Fetch, Reply};
use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{KeyClaim, Purchase, Session, SignDecision, State, TxSignature};
use serde_json::Value;
use tokio::time::Instant;

use self::hosts::Hosts;
use self::offers::{PaymentRequired, QuotedOffer};
use super::Call;
use super::view::Replay;
use crate::async_ledger::AsyncLedger;
use crate::deadline::Deadline;
use crate::machine::Event;

const PAYMENT_REQUIRED: u16 = 402;
/// The least time that a seller is given to answer a payment, or a fifth of a short call.
const TIME_TO_ANSWER: Duration = Duration::from_secs(5);

/// One call of `x402_fetch`.
struct Buyer<'a> {
    call: &'a Call,
    fetch: Fetch<'a>,
    /// After this, a seller would have too little time to answer a payment.
    last_chance: Deadline,
}

/// How far a call has taken a purchase.
struct Progress {
    ledger: AsyncLedger,
    session: Session,
    replay: Replay,
    /// Why the seller gave no response, or why its redirect was not followed.
    fault: Option<ToolChainError>,
    /// A response that the ledger could not take. It was paid for, so it is returned anyway.
    unstored: Option<Reply>,
    /// What the seller gave without asking for payment. Nothing shows that it is what was bought.
    unpaid: Option<Reply>,
    /// The id that the seller has just given the transaction, proven to be one and not yet stored.
    claimed: Option<TxSignature>,
}

impl Progress {
    fn new(ledger: AsyncLedger, session: Session, replay: Replay) -> Self {
        super::log_as(&session);
        Self { ledger, session, replay, fault: None, unstored: None, unpaid: None, claimed: None }
    }

    async fn apply(&mut self, event: Event) -> Result<()> {
        (self.session, _) = self.ledger.apply(&self.session.id, event).await?;
        Ok(())
    }

    fn is_ready(&self) -> bool {
        matches!(self.session.state, State::Ready { .. })
    }
}

impl Call {
    pub(super) async fn fetch(&self) -> Result<Value> {
        let (problems, hosts) = (self.problems(), Arc::new(Hosts(self.resources.clone())));
        let fetch = match self.http.fetch(self.arguments.config(), &self.context, hosts) {
            Err(error) => return Err(error.with_validation_errors(problems)),
            Ok(_) if !problems.is_empty() => return Err(ToolChainError::invalid_input(problems)),
            Ok(fetch) => fetch,
        };
        let left = self.context.deadline().saturating_duration_since(Instant::now());
        let last_chance =
            Deadline::after(left.saturating_sub(TIME_TO_ANSWER.min(self.time_limit / 5)));
        Buyer { call: self, fetch, last_chance }.buy().await
    }
}

impl Buyer<'_> {
    async fn buy(mut self) -> Result<Value> {
        let call = self.call;
        let opening = call.begin_opening();
        let fetch = &self.fetch;
        let (headers, body) = (fetch.headers(), fetch.body());
        let mut request =
            Purchase::new(fetch.method(), &fetch.origin(), fetch.url(), &headers, &body);

        // A repeat needs no policy, wallet or seller, so it learns the truth whatever is broken.
        if let Some((ledger, session)) = call.keyed_session().await? {
            // A stored URL may still show what has since become a secret.
            let stored = session.terms.purchase.as_ref().map(|earlier| &earlier.url);
            if let Some(url) = stored.filter(|url| fetch.scrub(url) == request.url) {
                request.url.clone_from(url);
            }
            match session.claim_purchase(&request, call.arguments.text("purpose")) {
                KeyClaim::Replay => {
                    drop(opening);
                    return self.resume(Progress::new(ledger, session, Replay::Repeated)).await;
                }
                KeyClaim::Conflict(fields) => return Err(call.conflict(&session, &fields)),
                KeyClaim::Released => {}
            }
        }

        let reply = self.ask().await?;
        if reply.status != PAYMENT_REQUIRED {
            return Ok(self.free(&reply));
        }
        let required = self.required(&reply).await?;
        let (ledger, session, quoted) = self.open(&required, request).await?;
        drop(opening);
        if quoted.is_none() {
            return self.resume(Progress::new(ledger, session, Replay::Repeated)).await;
        }
        let mut progress = Progress::new(ledger, session, Replay::No);
        if progress.is_ready() {
            self.pay(&mut progress, &required, quoted).await?;
        }
        self.conclude(progress).await
    }

    /// Goes on with a purchase that an earlier call opened.
    async fn resume(&mut self, mut progress: Progress) -> Result<Value> {
        if !progress.is_ready() {
            self.follow(&mut progress).await?;
            return self.conclude(progress).await;
        }
        self.call.check_may_sign(&progress.session)?;
        // The challenge that it was opened for may be hours old.
        let reply = self.ask().await?;
        if reply.status == PAYMENT_REQUIRED {
            let required = self.required(&reply).await?;
            progress.apply(Event::Authorize).await?;
            self.pay(&mut progress, &required, None).await?;
        } else {
            progress.unpaid = Some(reply);
        }
        self.conclude(progress).await
    }

    /// Signs for a session that this call has authorized, and takes the payment to the seller.
    /// `quoted` is the offer that the call has just opened it for, if it has.
    async fn pay(
        &mut self,
        progress: &mut Progress,
        required: &PaymentRequired,
        quoted: Option<QuotedOffer>,
    ) -> Result<()> {
        let _in_flight = self.call.in_flight.begin(&progress.session.id);
        let error = match self.sign(progress, required, quoted).await {
            Ok(SignDecision::Granted(session)) => {
                (progress.session, progress.replay) = (session, Replay::No);
                return self.hand_over(progress).await;
            }
            Ok(SignDecision::Withheld(session)) => {
                progress.session = session;
                return self.join(progress).await;
            }
            Ok(SignDecision::Frozen(freeze)) => freeze.into(),
            Err(error) if is_final(&error) => {
                progress.apply(Event::Unpayable { dead: None, error }).await?;
                return self.join(progress).await;
            }
            Err(error) => error,
        };
        // If this cannot be written the authorization stands, and the error's effect says so.
        if progress.apply(Event::Withdraw).await.is_err() || progress.is_ready() {
            return Err(error);
        }
        self.join(progress).await
    }

    /// Another call may have signed first, and then its progress is the news.
    async fn join(&mut self, progress: &mut Progress) -> Result<()> {
        if progress.session.attempts > 0 {
            progress.replay = Replay::Joined;
        }
        self.follow(progress).await
    }
}

/// Whether signing would fail again, so that the session should end and free its hold.
fn is_final(error: &ToolChainError) -> bool {
    use ErrorCode::{InsufficientBalance, InvalidRecipient, TransactionFailed, UnsupportedPayment};
    offers::is_changed(error)
        || matches!(
            error.code,
            InsufficientBalance | InvalidRecipient | TransactionFailed | UnsupportedPayment
        )
}
