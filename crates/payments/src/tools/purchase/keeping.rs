//! Keeping what a seller answers to a payment.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use chain_exec::http::{Followed, Reply};
use errors_core::{ErrorCode, Redactor, Result, ToolChainError};
use ledger::{Content, Extent, Lane, Session};

use super::PAYMENT_REQUIRED;
use super::seller::Seller;
use crate::async_ledger::AsyncLedger;
use crate::deadline::timed_out;

/// The most that is kept of one response.
pub(super) const STORED_BYTES: usize = 64 * 1024 * 1024;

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
            Ok(reply) if reply.is_success() && extent(&reply) != Extent::Cut => {
                return self.store(ledger, session, reply).await;
            }
            Ok(reply) => dead_end(&reply),
            Err(fault) => fault,
        };
        self.fault = Some(fault);
        match onward.filter(|it| it.headers.contains_key("location")) {
            Some(onward) => self.store(ledger, session, onward).await,
            None => Ok(()),
        }
    }

    pub(super) async fn store(
        &mut self,
        ledger: &AsyncLedger,
        session: &mut Session,
        mut reply: Reply,
    ) -> Result<()> {
        if reply.status < PAYMENT_REQUIRED {
            // A receipt is the seller's word, and `payment` has the cluster's.
            reply.headers.retain(|name, _| !paywall::HEADERS.contains(&name.as_str()));
        }
        let reply = Arc::new(reply);
        let (id, context, received) =
            (session.id.clone(), self.call.context.clone(), reply.clone());
        let storing = ledger.run(Lane::Write, move |it| {
            // Here, a large body does not stall the thread on which other calls read theirs.
            let Reply { status, headers, body, .. } = scrubbed(&received, context.redactor());
            it.store_response(&id, status, extent(&received), &Content::new(headers, body))
        });
        // A ledger that is locked must not use up the time in which the content can be returned.
        let stored = tokio::time::timeout(self.call.deadline.remaining(), storing).await;
        match stored.unwrap_or_else(|_| Err(timed_out("the ledger", self.call.time_limit))) {
            Ok(stored) => (*session, self.unstored) = (stored, None),
            Err(_) if reply.is_success() || reply.is_redirect() => self.unstored = Some(reply),
            Err(error) => return Err(error),
        }
        Ok(())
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

fn extent(reply: &Reply) -> Extent {
    match reply.body.len() {
        _ if reply.is_whole => Extent::Whole,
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
