//! Taking a signed payment to the seller, and learning what became of it.

use std::time::Duration;

use chain_exec::http::Reply;
use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::State;
use paywall::Receipt;

use super::keeping::STORED_BYTES;
use super::payload::PaymentPayload;
use super::{Buyer, PAYMENT_REQUIRED, Progress};
use crate::deadline::Deadline;
use crate::evidence::observe;
use crate::machine::{Event, known_as};

/// How long content that has arrived is kept from the agent, for word that the payment settled.
pub(super) const GLANCE: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(100);

impl Buyer<'_> {
    /// Sends the session's stored payment to where the last request ended.
    pub(super) async fn hand_over(&self, progress: &mut Progress) -> Result<()> {
        let Some(attempt) = progress.session.state.attempt().cloned() else { return Ok(()) };
        let payload = PaymentPayload::load(&progress.ledger, &attempt).await?;
        if payload.origin != self.fetch.origin() {
            progress.fault = Some(moved(&payload.origin, &self.fetch.origin()));
            return Ok(());
        }
        let reply = match self.send(&payload).await {
            Ok(reply) => reply,
            Err(fault) => {
                progress.fault = Some(fault);
                let id = progress.session.id.clone();
                progress.session = progress.ledger.run(move |it| it.note_unanswered(&id)).await?;
                return Ok(());
            }
        };

        let receipt = Receipt::read(&reply.headers, &reply.body);
        let redirect = reply.is_redirect().then(|| reply.clone());
        self.store(progress, self.fetch.located(reply)).await?;
        if let Some(redirect) = redirect {
            self.chase(progress, &redirect).await?;
        }
        progress.claimed = receipt.transaction.and_then(|id| payload.proves(&id));
        Ok(())
    }

    /// Keeps a response that needed no payment only if its receipt names this purchase's transaction.
    async fn take_unpaid(&self, progress: &mut Progress, reply: Reply) -> Result<()> {
        let receipt = Receipt::read(&reply.headers, &reply.body);
        if let Some((id, attempt)) = receipt.transaction.zip(progress.session.state.attempt()) {
            progress.claimed = PaymentPayload::load(&progress.ledger, attempt).await?.proves(&id);
        }
        match progress.claimed {
            Some(_) => self.store(progress, reply).await?,
            None => progress.unpaid = Some(reply),
        }
        Ok(())
    }

    /// Most sellers answer a payment once, so to hang up on one is to lose what was bought.
    pub(super) fn check_time(&self) -> Result<()> {
        if self.call.context.is_stopping() {
            return Err(stopping());
        }
        if self.last_chance.outlasts(Duration::ZERO) {
            return Ok(());
        }
        let limit = self.call.time_limit;
        let message = format!(
            "Too little of the call's {limit:?} was left for the seller to answer a payment"
        );
        Err(ToolChainError::new(ErrorCode::Timeout, message)
            .with_detail("timeout_ms", u64::try_from(limit.as_millis()).unwrap_or(u64::MAX))
            .with_hint("Repeat the call with the same idempotency key, and a longer timeout."))
    }

    async fn send(&self, payload: &PaymentPayload) -> Result<Reply> {
        self.check_time()?;
        let sent = self.fetch.send_with(&payload.header, &payload.value, STORED_BYTES).await;
        sent.map_err(|unanswered| unanswered.error)
    }

    /// Tries to get the response to a purchase that another call has signed for.
    pub(super) async fn follow(&mut self, progress: &mut Progress) -> Result<()> {
        let is_wanting = |progress: &Progress| {
            let session = &progress.session;
            matches!(session.state, State::Submitted { .. } | State::Settled { .. })
                && !session.is_delivered()
        };
        if !is_wanting(progress) || self.wait_for_other_call(progress).await? {
            return Ok(());
        }
        self.look(progress, GLANCE).await;
        if !is_wanting(progress) {
            return Ok(());
        }
        // Asking again finds where the request now leads. The payment stays the same bytes.
        match self.ask().await {
            Ok(reply) if reply.status == PAYMENT_REQUIRED => self.hand_over(progress).await?,
            Ok(reply) => self.take_unpaid(progress, reply).await?,
            Err(fault) => progress.fault = Some(fault),
        }
        Ok(())
    }

    /// Whether a call that was still waiting for the seller has now had its answer. That call may
    /// have died, so half of this one's time is kept for asking by itself.
    async fn wait_for_other_call(&self, progress: &mut Progress) -> Result<bool> {
        let Some(until) = progress.session.awaited_until() else { return Ok(false) };
        let theirs = until.since(progress.ledger.run(ledger::Ledger::now).await?);
        let deadline = Deadline::after(theirs.min(self.call.deadline.remaining() / 2));
        while progress.session.is_awaited && deadline.outlasts(PAUSE) {
            tokio::time::sleep(PAUSE).await;
            progress.apply(Event::Proceed).await?;
        }
        Ok(!progress.session.is_awaited)
    }

    /// Records what the cluster shows within `time`. Whatever fails here is the reconciler's.
    pub(super) async fn look(&self, progress: &mut Progress, time: Duration) {
        let State::Submitted { attempt } = &progress.session.state else { return };
        let (signature, claimed) = (attempt.signature.clone(), progress.claimed.take());
        let attempt = claimed.iter().fold(attempt.clone(), known_as);
        let (resources, wallet) = (&self.call.resources, progress.ledger.wallet());
        let observed = async { observe(&resources.cluster().await?, wallet, &attempt).await };
        if let Ok(evidence) = self.call.deadline.within(time).bound(observed).await {
            progress.apply(Event::Observed(signature.clone(), evidence)).await.ok();
        }
        // Most purchases have ended by now. For the rest it spares a search of the wallet's history.
        if let Some(transaction) = claimed.filter(|_| progress.session.state.is_live()) {
            progress.apply(Event::Identified { attempt: signature, transaction }).await.ok();
        }
    }

    /// Looks at a signed payment until it has ended, or `time` has.
    pub(super) async fn watch(&self, progress: &mut Progress, time: Duration) {
        let (deadline, mut pause) = (self.call.deadline.within(time), PAUSE);
        loop {
            self.look(progress, deadline.remaining()).await;
            if !matches!(progress.session.state, State::Submitted { .. })
                || !deadline.outlasts(pause)
            {
                return;
            }
            tokio::time::sleep(pause).await;
            pause *= 2;
        }
    }
}

/// Whoever tells a server to stop may kill it a moment later.
pub(super) fn stopping() -> ToolChainError {
    let message = "Bursar is stopping, and would not be there for the seller's answer to a payment";
    ToolChainError::new(ErrorCode::ToolChainFailed, message)
        .with_cause("CANCELLED", "the server was told to stop")
        .with_retryable(true)
        .with_hint("Repeat the call with the same idempotency key, once Bursar runs again.")
}

fn moved(from: &str, to: &str) -> ToolChainError {
    let message = format!("The request now leads to {to}, and the payment goes only to {from}");
    ToolChainError::new(ErrorCode::UpstreamError, message)
}
