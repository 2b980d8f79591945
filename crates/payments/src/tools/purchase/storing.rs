//! Getting a seller's response into the ledger, however long its call lasts.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use chain_exec::CallContext;
use chain_exec::http::{Received, Reply};
use chain_exec::limits::RESPONSE_BYTES;
use errors_core::{Redactor, Result, ToolChainError};
use ledger::{Content, Extent, Lane, Session, SessionId};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use crate::async_ledger::AsyncLedger;
use crate::in_flight::InFlightGuard;
use crate::tools::refusals;

/// How long a response is offered to a ledger that does not take it.
const PATIENCE: Duration = Duration::from_mins(10);
const PAUSE: Duration = Duration::from_secs(1);

/// The session with its response, or why that was not stored, with the response if the call can
/// return it.
pub(super) type Stored = Result<Session, (ToolChainError, Option<Arc<Reply>>)>;

/// One response that is to be stored.
pub(super) struct Storing {
    pub(super) ledger: AsyncLedger,
    pub(super) id: SessionId,
    pub(super) extent: Extent,
    pub(super) context: CallContext,
    /// Makes a repeat wait, for a response that its own call cannot return.
    pub(super) mark: Option<InFlightGuard<SessionId>>,
}

impl Storing {
    pub(super) async fn run(mut self, received: Received, caller: oneshot::Sender<Stored>) {
        let is_small = received.in_memory().is_some();
        let loaded = async {
            let (reply, room) = received.load().await?;
            let reply = Arc::new(reply);
            Ok((self.content(&reply, is_small).await?, reply, room))
        };
        let (content, reply, room) = match loaded.await {
            Ok(loaded) => loaded,
            Err(error) => return self.answer(caller, Err(error)),
        };
        let status = reply.status;
        let error = match self.store(status, &content).await {
            Ok(session) => return self.answer(caller, Ok(session)),
            Err(error) => error,
        };
        let can_return = is_small || (!error.retryable && reply.body.len() <= RESPONSE_BYTES);
        let is_heard = !caller.is_closed() || is_small;
        if can_return && is_heard && !self.context.cancellation().is_cancelled() {
            // The agent gets it, so the server need not wait for this before it stops.
            caller.send(Err((error, Some(reply)))).ok();
            self.mark = None;
            tokio::spawn(async move { (self.persist(status, &content).await.ok(), room) });
            return;
        }
        drop(reply);
        let session = self.id.as_str();
        tracing::warn!(
            session,
            "paid content waits for the ledger, and is lost if Bursar stops: {}",
            error.message
        );
        let stored = self.persist(status, &content).await;
        self.answer(caller, stored);
    }

    /// A large body is scrubbed on another thread, so that other calls go on.
    async fn content(&self, reply: &Arc<Reply>, is_small: bool) -> Result<Arc<Content>> {
        let (reply, context) = (Arc::clone(reply), self.context.clone());
        let scrub = move || {
            let Reply { headers, body, .. } = scrubbed(&reply.in_utf8(), context.redactor());
            Arc::new(Content::new(headers, body))
        };
        match is_small {
            true => Ok(scrub()),
            false => tokio::task::spawn_blocking(scrub).await.map_err(|_| refusals::impossible()),
        }
    }

    async fn store(&self, status: u16, content: &Arc<Content>) -> Result<Session> {
        let (id, extent, content) = (self.id.clone(), self.extent, Arc::clone(content));
        self.ledger
            .run(Lane::Write, move |it| it.store_response(&id, status, extent, &content))
            .await
    }

    async fn persist(&self, status: u16, content: &Arc<Content>) -> Result<Session> {
        let give_up = Instant::now() + PATIENCE;
        loop {
            sleep(PAUSE).await;
            match self.store(status, content).await {
                Err(_) if Instant::now() < give_up => {}
                stored => return stored,
            }
        }
    }

    fn answer(&self, caller: oneshot::Sender<Stored>, stored: Result<Session>) {
        if let Err(error) = &stored {
            tracing::error!(session = self.id.as_str(), "paid content was lost: {}", error.message);
        }
        caller.send(stored.map_err(|error| (error, None))).ok();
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
