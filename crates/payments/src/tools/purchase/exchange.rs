//! Taking a signed payment to the seller, and keeping what comes back.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use chain_exec::http::Reply;
use errors_core::{ErrorCode, Redactor, Result, ToolChainError};
use ledger::{Content, Extent, State};
use paywall::Receipt;

use super::voucher::Voucher;
use super::{Buyer, PAYMENT_REQUIRED, Progress};
use crate::deadline::Deadline;
use crate::evidence::observe;
use crate::machine::Event;

/// The most that is kept of one response.
const STORED_BYTES: usize = 64 * 1024 * 1024;
/// How long content that has arrived is kept from the agent, for word that the payment settled.
pub(super) const GLANCE: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(100);

impl Buyer<'_> {
    /// Sends the session's stored payment to where the last request ended.
    pub(super) async fn hand_over(&self, progress: &mut Progress) -> Result<()> {
        let Some(attempt) = progress.session.state.attempt().cloned() else { return Ok(()) };
        let voucher = Voucher::load(&progress.books, &attempt).await?;
        if voucher.origin != self.fetch.origin() {
            progress.fault = Some(moved(&voucher.origin, &self.fetch.origin()));
            return Ok(());
        }
        let reply = match self.fetch.send_with(&voucher.header, &voucher.value, STORED_BYTES).await
        {
            Ok(reply) => reply,
            Err(unanswered) => {
                progress.fault = Some(unanswered.error);
                let id = progress.session.id.clone();
                progress.session = progress.books.run(move |it| it.note_unanswered(&id)).await?;
                return Ok(());
            }
        };

        let receipt = Receipt::read(&reply.headers, &reply.body);
        let redirect = reply.is_redirect().then(|| reply.clone());
        self.store(progress, reply).await?;
        if let Some(redirect) = redirect {
            match self.fetch.follow(&redirect, STORED_BYTES).await {
                Ok(reply) => {
                    progress.fault = (!reply.is_success()).then(|| dead_end(reply.status));
                    self.store(progress, reply).await?;
                }
                Err(fault) => progress.fault = Some(fault),
            }
        }
        if let Some(transaction) = receipt.transaction.and_then(|id| voucher.proves(&id)) {
            // It only spares a search of the wallet's history.
            let identified = Event::Identified { attempt: attempt.signature, transaction };
            progress.apply(identified).await.ok();
        }
        Ok(())
    }

    pub(super) async fn store(&self, progress: &mut Progress, reply: Reply) -> Result<()> {
        let extent = match reply.body.len() {
            _ if reply.is_whole => Extent::Whole,
            STORED_BYTES.. => Extent::Capped,
            _ => Extent::Cut,
        };
        let Reply { status, mut headers, body, .. } =
            scrubbed(&reply, self.call.context.redactor());
        if status < PAYMENT_REQUIRED {
            // A receipt is the seller's word, and `payment` has the cluster's.
            headers.retain(|name, _| !paywall::HEADERS.contains(&name.as_str()));
        }
        let (id, content) = (progress.session.id.clone(), Content::new(headers, body));
        match progress.books.run(move |it| it.store_response(&id, status, extent, &content)).await {
            Ok(session) => progress.session = session,
            Err(_) if reply.is_success() || reply.is_redirect() => progress.unstored = Some(reply),
            Err(error) => return Err(error),
        }
        Ok(())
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
            Ok(reply) => self.store(progress, reply).await?,
            Err(fault) => progress.fault = Some(fault),
        }
        Ok(())
    }

    /// Whether a call that was still waiting for the seller has now had its answer. That call may
    /// have died, so half of this one's time is kept for asking by itself.
    async fn wait_for_other_call(&self, progress: &mut Progress) -> Result<bool> {
        let Some(until) = progress.session.awaited_until() else { return Ok(false) };
        let theirs = until.since(progress.books.run(ledger::Ledger::now).await?);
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
        let observed = async { observe(&self.call.resources.cluster().await?, attempt).await };
        if let Ok(evidence) = self.call.deadline.within(time).bound(observed).await {
            progress.apply(Event::Observed(attempt.signature.clone(), evidence)).await.ok();
        }
    }

    /// Looks until the payment has ended, or `time` has.
    pub(super) async fn watch(&self, progress: &mut Progress, time: Duration) {
        let (deadline, mut pause) = (self.call.deadline.within(time), PAUSE);
        loop {
            self.look(progress, deadline.remaining()).await;
            if !progress.session.state.is_live() || !deadline.outlasts(pause) {
                return;
            }
            tokio::time::sleep(pause).await;
            pause *= 2;
        }
    }
}

/// The headers of x402 are base64. Scrubbed from outside, one with a secret could not be read.
fn scrubbed(reply: &Reply, redactor: &Redactor) -> Reply {
    let mut scrubbed = reply.scrubbed(redactor);
    for &name in paywall::HEADERS {
        let decoded = reply.headers.get(name).and_then(|value| BASE64_STANDARD.decode(value).ok());
        if let Some(mut message) = decoded.and_then(|json| serde_json::from_slice(&json).ok()) {
            redactor.scrub_json(&mut message);
            let value = BASE64_STANDARD.encode(message.to_string());
            scrubbed.headers.insert(name.to_owned(), redactor.scrub(&value).into_owned());
        }
    }
    scrubbed
}

fn dead_end(status: u16) -> ToolChainError {
    ToolChainError::new(ErrorCode::UpstreamError, format!("The location answered {status}"))
}

fn moved(from: &str, to: &str) -> ToolChainError {
    let message = format!("The request now leads to {to}, and the payment goes only to {from}");
    ToolChainError::new(ErrorCode::UpstreamError, message)
}
