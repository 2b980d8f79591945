//! Keeping what a seller answers to a payment.

use std::sync::Arc;
use std::time::Duration;

use chain_exec::http::{Followed, Received, Reply};
use errors_core::{Advice, ErrorCode, Result, ToolChainError};
use ledger::{Extent, Session};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::PAYMENT_REQUIRED;
use super::seller::Seller;
use super::storing::Storing;
use crate::async_ledger::AsyncLedger;
use crate::deadline::timed_out;

/// The most that is kept of one response.
pub(super) const STORED_BYTES: usize = 64 * 1024 * 1024;
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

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
        let (id, context) = (session.id.clone(), call.context.clone());
        let mark = small.is_none().then(|| call.storing.begin(&id));
        let storing =
            Storing { ledger: ledger.clone(), id, extent: extent(&received), context, mark };
        // A task of its own, so that the response is stored even if the call runs out of time.
        call.context.finish_before_stopping(storing.run(received, caller));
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

    /// `session` once this process has stored the response that an earlier call received.
    pub(super) async fn after_storing(&self, session: Session) -> Result<Session> {
        let call = self.call;
        if !call.storing.has(&session.id) {
            return Ok(session);
        }
        while call.storing.has(&session.id) {
            if !call.deadline.outlasts(LOOK_INTERVAL) {
                return Err(still_storing(call.time_limit));
            }
            sleep(LOOK_INTERVAL).await;
        }
        Ok(call.find_session(&session.id).await?.map_or(session, |(_, stored)| stored))
    }
}

fn still_storing(time_limit: Duration) -> ToolChainError {
    let mut error = timed_out("the ledger", time_limit);
    error.message =
        format!("The seller's response was not yet stored after {} s", time_limit.as_secs());
    error
        .with_hint("The content has arrived, and a repeat returns it without paying again.")
        .with_advice(Advice::REPEAT)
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
