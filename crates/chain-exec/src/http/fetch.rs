//! A request that its owner takes step by step.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use errors_core::{Result, ToolChainError, ValidationError};
use http::header::{HeaderName, HeaderValue};
use resilience::{Deadline, Failure};
use serde_json::{Value, json};
use url::Position;

use super::attempt::{Attempt, Patience};
use super::settings::Settings;
use super::wire::{self, Guard, Pool, Request};
use super::{HttpClient, Received, Reply, content, failure, reader, secrets};
use crate::value::as_text;
use crate::{CallContext, credentials, limits};

const PAYMENT_REQUIRED: u16 = 402;

/// The request that a config describes, within one call and its deadline.
pub struct Fetch<'a> {
    pub(super) client: &'a HttpClient,
    pub(super) config: &'a Value,
    pub(super) call: &'a CallContext,
    pub(super) settings: Settings<'a>,
    /// A guard's own, so that what it admits serves nobody else.
    guarded: Option<Arc<Pool>>,
    /// The request that `send` last had an answer to.
    answered: Option<Request>,
}

/// Why [`Fetch::send_with`] has no reply.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct Unanswered {
    /// What `http_client` would report, or the guard's refusal.
    pub error: ToolChainError,
    /// False only if it is certain that no byte of the request left this process.
    pub may_have_arrived: bool,
}

impl<'a> Fetch<'a> {
    pub(crate) fn new(
        client: &'a HttpClient,
        config: &'a Value,
        call: &'a CallContext,
        guard: Option<Arc<dyn Guard>>,
    ) -> Result<Self> {
        let settings = Settings::read(config, call.declared);
        let mut settings = settings.map_err(|problems| reader::invalid(config, problems))?;
        settings.timeout = call.share.unwrap_or(settings.timeout);
        let guarded = guard.map(|guard| Arc::new(client.pool.guarded(guard)));
        Ok(Self { client, config, call, settings, guarded, answered: None })
    }

    /// The same request, as far as it has come, under the deadline of `call`.
    #[must_use]
    pub fn within<'b>(self, call: &'b CallContext, timeout: Duration) -> Fetch<'b>
    where
        'a: 'b,
    {
        Fetch { call, settings: Settings { timeout, ..self.settings }, ..self }
    }

    /// The configured method, in upper case.
    pub fn method(&self) -> &str {
        self.settings.request.method.as_str()
    }

    /// Whether the request at which [`send`](Self::send) ended is a `GET` or a `HEAD`.
    #[doc(hidden)]
    pub fn only_gets(&self) -> bool {
        matches!(self.target().method, http::Method::GET | http::Method::HEAD)
    }

    /// The configured URL with its query, but without its user, password, fragment and secrets.
    pub fn url(&self) -> String {
        let url = &self.settings.request.url;
        let rest = &url[Position::BeforeHost..Position::AfterQuery];
        self.scrub(&format!("{}://{rest}", url.scheme()))
    }

    /// `text` without secrets, and without the credentials in the config.
    pub fn scrub(&self, text: &str) -> String {
        secrets::with_credentials(self.call.redactor(), self.config).scrub(text).into_owned()
    }

    /// The configured headers, sorted and without their secrets, for telling requests apart. Those
    /// that say who asks, or that differ from one try to the next, are left out.
    pub fn headers(&self) -> Vec<u8> {
        let mut headers = BTreeMap::new();
        for (name, value) in self.config["headers"].as_object().into_iter().flatten() {
            let value = (!value.is_null()).then(|| self.scrub(as_text(value).trim()));
            headers.insert(name.to_ascii_lowercase(), value);
        }
        headers.retain(|name, value| value.is_some() && chooses_content(name));
        json!(headers).to_string().into_bytes()
    }

    /// The configured body without its secrets, for telling requests apart. A map or a list, also
    /// one that is written as text, is given as JSON with its keys sorted. It is empty if there is none.
    pub fn body(&self) -> Vec<u8> {
        let body = &self.config["body"];
        self.comparable(body.as_str().and_then(super::body::parsed).unwrap_or_else(|| body.clone()))
    }

    /// The same, with text left as it is written.
    #[doc(hidden)]
    pub fn body_as_written(&self) -> Vec<u8> {
        self.comparable(self.config["body"].clone())
    }

    fn comparable(&self, mut body: Value) -> Vec<u8> {
        body.sort_all_objects();
        let body = if body.is_null() { "".into() } else { as_text(&body) };
        // Hashes of this are stored, so a short credential stays in it.
        let redactor = secrets::with_credentials(self.call.redactor(), self.config);
        content::scrubbed(body.as_bytes(), &redactor.without_short_credentials())
    }

    /// The host at which [`send`](Self::send) ended, or before that, the configured one. It is in
    /// lower case, and has no port, final dot or brackets.
    pub fn host(&self) -> &str {
        wire::host_name(&self.target().url)
    }

    /// The scheme, host and any port of the same request, such as `https://api.example:8443`.
    pub fn origin(&self) -> String {
        self.target().url.origin().ascii_serialization()
    }

    /// Sends the request with the redirects, retries and errors of `http_client`, except that 402
    /// is a reply too. Only a 402 can be less than whole: one whose body is too large.
    pub async fn send(&mut self) -> Result<Reply> {
        let fetch = &*self;
        let outcome = self.call.retry.run(Deadline::at(self.call.deadline()), |turn| async move {
            let mut attempt = Attempt::new(fetch, Patience::Usual { is_last: turn.is_last() });
            match fetch.ask(&mut attempt).await {
                // Passed out as a success, since a retry would add its record to it.
                Err(refusal) if attempt.was_refused => Ok(Err(refusal)),
                Err(error) => {
                    let is_safe = failure::may_repeat(&error, fetch.settings.is_idempotent)
                        && !fetch.call.cancellation().is_cancelled();
                    Err(Failure::of_idempotent(error).unless(!is_safe))
                }
                Ok(answer) => Ok(Ok(answer)),
            }
        });
        let (request, reply) = outcome.await??;
        self.answered = Some(request);
        Ok(reply)
    }

    /// Sends the request at which [`send`](Self::send) ended once more, with one more header. It is
    /// never redirected, repeated or cancelled, and `attempt_timeout` does not apply. Any status is
    /// a reply, with what arrived in time of the first `most_bytes` of its body.
    pub async fn send_with(
        &self,
        header_name: &str,
        value: &str,
        most_bytes: usize,
    ) -> Result<Reply, Unanswered> {
        let loaded = self.receive_with(header_name, value, most_bytes).await?.load().await;
        loaded.map(|(reply, _)| reply).map_err(|error| Unanswered { error, may_have_arrived: true })
    }

    /// As [`send_with`](Self::send_with), but a large body stays on disk until it is loaded.
    #[doc(hidden)]
    pub async fn receive_with(
        &self,
        header_name: &str,
        value: &str,
        most_bytes: usize,
    ) -> Result<Received, Unanswered> {
        let header = HeaderName::try_from(header_name).ok().zip(HeaderValue::try_from(value).ok());
        let Some((name, mut value)) = header else {
            let problem = ValidationError::new("headers", "cannot hold the header to be added");
            let error = ToolChainError::invalid_input(vec![problem]);
            return Err(Unanswered { error, may_have_arrived: false });
        };
        value.set_sensitive(true);
        let mut request = self.target().clone();
        request.headers.insert(name, value);

        let mut attempt = Attempt::new(self, Patience::Committed);
        let received = match attempt.send(&request).await {
            Ok(response) => attempt.salvage(response, most_bytes).await,
            Err(error) => Err(error),
        };
        received.map_err(|error| Unanswered { error, may_have_arrived: attempt.may_have_arrived })
    }

    /// The result that `http_client` makes of a reply, without secrets. If `response_transform`
    /// fails, `body` stays as it came and `transform_error` says why.
    pub fn present(&self, reply: &Reply) -> Value {
        let mut result = self.result_of(reply);
        if reply.is_success()
            && let Err(why) = self.transform(&mut result)
        {
            result["transform_error"] = why.into();
        }
        result
    }

    /// The start of a reply's body without secrets, for an error's `details.body`.
    pub fn excerpt(&self, reply: &Reply) -> String {
        let text = reply.text();
        let bytes = text.as_deref().map_or(&*reply.body, str::as_bytes);
        content::excerpt(bytes, reply.is_whole, self.call.redactor())
    }

    pub(super) fn pool(&self) -> &Arc<Pool> {
        self.guarded.as_ref().unwrap_or(&self.client.pool)
    }

    pub(super) fn target(&self) -> &Request {
        self.answered.as_ref().unwrap_or(&self.settings.request)
    }

    async fn ask(&self, attempt: &mut Attempt<'_>) -> Result<(Request, Reply)> {
        let (request, response) = attempt.exchange(self.settings.request.clone()).await?;
        let reply = if response.status() == PAYMENT_REQUIRED {
            attempt.read(response, limits::RESPONSE_BYTES).await?
        } else {
            attempt.read_whole(attempt.succeeded(response).await?).await?
        };
        Ok((request, reply))
    }
}

fn chooses_content(header: &str) -> bool {
    const OF_ONE_TRY: [&str; 8] = [
        "baggage",
        "date",
        "idempotency-key",
        "traceparent",
        "tracestate",
        "user-agent",
        "x-correlation-id",
        "x-request-id",
    ];
    !OF_ONE_TRY.contains(&header) && !credentials::is_header(header)
}

impl fmt::Debug for Fetch<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Fetch").finish_non_exhaustive()
    }
}
