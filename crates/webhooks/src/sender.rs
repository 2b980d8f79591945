//! One receiver's turn: take the lease, post, and record how it went.

use std::time::Duration;

use errors_core::{Redactor, Result};
use ledger::{Event, Lane, Lease, Ledger, Subscription};
use tokio::time::Instant;
use url::Url;

use crate::payload::{self, Context};
use crate::post::{TIMEOUT, Target};
use crate::{Secret, slack};

/// No post starts later into a lease, so that the last can time out and be recorded within it.
const LAST_START: Duration = Lease::TERM.saturating_sub(TIMEOUT).saturating_sub(MARGIN);
const MARGIN: Duration = Duration::from_secs(10);

/// Slack takes one message a second on an incoming webhook.
const SLACK_PAUSE: Duration = Duration::from_secs(1);

/// What a request's body is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// `type`, `timestamp` and `data`, for a program.
    Standard,
    /// A message for people.
    Slack,
}

/// Sends to one receiver. Any number of processes may have one for the same receiver.
pub struct Sender {
    subscription: Subscription,
    target: Target,
    format: Format,
    console: Option<Url>,
    redactor: Redactor,
}

impl Sender {
    /// One that posts the events of `subscription` to `url`, unsigned.
    pub fn new(subscription: Subscription, url: Url, format: Format) -> Self {
        let (target, redactor) = (Target::new(url), Redactor::new());
        Self { subscription, target, format, console: None, redactor }
    }

    /// Signs each request.
    #[must_use]
    pub fn signing_with(mut self, secret: Secret) -> Self {
        self.target.secret = Some(secret);
        self
    }

    /// Gives each approval a link to its page in the console at `url`.
    #[must_use]
    pub fn linking_to(self, url: Url) -> Self {
        Self { console: Some(url), ..self }
    }

    /// Keeps what `redactor` knows out of every body.
    #[must_use]
    pub fn redacting(self, redactor: Redactor) -> Self {
        Self { redactor, ..self }
    }

    /// Sends some of the events that are due, and says how many the receiver took. After any but
    /// zero, more may be due. An error is the ledger's: the receiver's are recorded there.
    ///
    /// If it is dropped, the same events are sent again once its lease has run out.
    pub async fn send_due(&self, ledger: &Ledger) -> Result<usize> {
        if self.target.is_gone() {
            return Ok(0);
        }
        let subscription = self.subscription.clone();
        let Some(lease) =
            ledger.run(Lane::Read, move |ledger| ledger.outbox().lease(&subscription)).await?
        else {
            return Ok(0);
        };
        let (start, mut taken, mut failure) = (Instant::now(), 0, None);
        for event in lease.events() {
            let (id, topic) = (event.id.as_str(), event.topic.as_str());
            if let Err(met) = self.target.post(id, self.body(event, ledger)).await {
                tracing::warn!(id, topic, "a webhook was not delivered: {}", met.problem);
                failure = Some(met);
                break;
            }
            tracing::debug!(id, topic, "a webhook was delivered");
            taken += 1;
            // Within the lease, so that the next server to send keeps the pace too.
            if self.format == Format::Slack {
                tokio::time::sleep(SLACK_PAUSE).await;
            }
            if start.elapsed() > LAST_START {
                break;
            }
        }
        match ledger
            .run(Lane::Write, move |ledger| {
                ledger.outbox().release(&lease, taken, failure.as_ref())
            })
            .await?
        {
            0 => {}
            events => tracing::error!(events, "gave up on webhooks that could not be delivered"),
        }
        Ok(taken)
    }

    fn body(&self, event: &Event, ledger: &Ledger) -> String {
        let (console, redactor) = (self.console.as_ref(), &self.redactor);
        let payload = payload::of(event, &Context { owner: ledger.owner(), console, redactor });
        match self.format {
            Format::Standard => payload.to_string(),
            Format::Slack => slack::message(event.topic, &payload["data"]).to_string(),
        }
    }
}
