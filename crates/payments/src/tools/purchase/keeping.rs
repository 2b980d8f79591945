//! Keeping what a seller answers to a payment.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use chain_exec::CallContext;
use chain_exec::http::{Followed, Received, Reply};
use errors_core::{ErrorCode, Redactor, Result, ToolChainError};
use ledger::{Content, Extent, Lane, Session, SessionId};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use super::PAYMENT_REQUIRED;
use super::seller::Seller;
use crate::async_ledger::AsyncLedger;
use crate::deadline::timed_out;
use crate::tools::refusals;

/// The most that is kept of one response.
pub(super) const STORED_BYTES: usize = 64 * 1024 * 1024;
/// How long a response that no call waits for any more is offered to a ledger that is busy.
const PATIENCE: Duration = Duration::from_mins(2);
const PAUSE: Duration = Duration::from_secs(1);

/// The session with its response, or why that was not stored, with the response if it was loaded.
type Stored = Result<Session, (ToolChainError, Option<Arc<Reply>>)>;

impl Seller<'_> {
    /// Keeps the content that `redirect` leads to, or else the last word on where it is.
    pub(super) async fn chase(
        &mut self,
        ledger: &AsyncLedger,
        session: &mut Session,
        redirect: &Reply,
    ) -> Result<()> {
        let Followed { onward, end, .. } = self.fetch.follow(redirect, STORED_BYTES).await;
        let fault = match end {
            Ok(end) if end.head.is_success() && extent(&end) != Extent::Cut => {
                return self.store(ledger, session, end).await;
            }
            Ok(end) => dead_end(&end.head),
            Err(fault) => fault,
        };
        self.fault = Some(fault);
        match onward.filter(|it| it.headers.contains_key("location")) {
            Some(onward) => self.store(ledger, session, onward.into()).await,
            None => Ok(()),
        }
    }

    pub(super) async fn store(
        &mut self,
        ledger: &AsyncLedger,
        session: &mut Session,
        mut received: Received,
    ) -> Result<()> {
        if received.head.status < PAYMENT_REQUIRED {
            // A receipt is the seller's word, and `payment` has the cluster's.
            received.head.headers.retain(|name, _| !paywall::HEADERS.contains(&name.as_str()));
        }
        let (call, (caller, stored)) = (self.call, oneshot::channel());
        let small = received.in_memory().cloned().map(Arc::new);
        // A task of its own, so that the response is stored even if the call runs out of time.
        let keeping =
            keep(ledger.clone(), session.id.clone(), received, call.context.clone(), caller);
        call.context.finish_before_stopping(keeping);
        // A ledger that is locked must not use up the time in which the content can be returned.
        let stored = match (timeout(call.deadline.remaining(), stored).await, small) {
            (Ok(Ok(stored)), _) => stored,
            (_, None) => Err((still_storing(call.time_limit), None)),
            (_, small) => Err((timed_out("the ledger", call.time_limit), small)),
        };
        match stored {
            Ok(stored) => (*session, self.unstored) = (stored, None),
            Err((_, Some(it))) if it.is_success() || it.is_redirect() => self.unstored = Some(it),
            Err((error, _)) => return Err(error),
        }
        Ok(())
    }
}

async fn keep(
    ledger: AsyncLedger,
    id: SessionId,
    received: Received,
    context: CallContext,
    caller: oneshot::Sender<Stored>,
) {
    let stored = async {
        let (extent, is_large) = (extent(&received), received.in_memory().is_none());
        let (reply, _room) = received.load().await.map_err(|error| (error, None))?;
        let reply = Arc::new(reply);
        let (status, unscrubbed) = (reply.status, Arc::clone(&reply));
        let scrub = move || {
            let Reply { headers, body, .. } = scrubbed(&unscrubbed, context.redactor());
            Arc::new(Content::new(headers, body))
        };
        let content = match is_large {
            true => tokio::task::spawn_blocking(scrub).await.ok(),
            false => Some(scrub()),
        };
        let content = content.ok_or_else(|| (refusals::impossible(), None))?;
        let give_up = Instant::now() + PATIENCE;
        loop {
            let (id, content) = (id.clone(), Arc::clone(&content));
            match ledger
                .run(Lane::Write, move |it| it.store_response(&id, status, extent, &content))
                .await
            {
                // This is then the only copy.
                Err(error)
                    if is_large
                        && error.retryable
                        && caller.is_closed()
                        && Instant::now() < give_up =>
                {
                    sleep(PAUSE).await;
                }
                stored => return stored.map_err(|error| (error, Some(reply))),
            }
        }
    };
    let stored = stored.await;
    if let Err(Err((error, _))) = caller.send(stored) {
        tracing::error!(session = %id, "a seller's response was not stored: {}", error.message);
    }
}

fn still_storing(time_limit: Duration) -> ToolChainError {
    timed_out("the storing of the seller's response", time_limit).with_hint(
        "The content has arrived and is being stored. In a moment, repeat the same call with the \
         same idempotency key to get it. That does not pay again.",
    )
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

fn extent(received: &Received) -> Extent {
    match received.bytes() {
        _ if received.head.is_whole => Extent::Whole,
        STORED_BYTES.. => Extent::Capped,
        _ => Extent::Cut,
    }
}

fn dead_end(reply: &Reply) -> ToolChainError {
    let message = match reply.is_success() {
        true => "The location's response broke off".to_owned(),
        false => format!("The location answered {}", reply.status),
    };
    ToolChainError::new(ErrorCode::UpstreamError, message)
}
