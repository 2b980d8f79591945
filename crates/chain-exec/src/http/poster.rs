//! Sending requests to a config's URL for a protocol that runs over HTTP, and outlives one call.

use std::sync::Arc;
use std::time::Duration;

use errors_core::{Result, ToolChainError};
use http::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use http::{Method, StatusCode};
use serde_json::Value;

use super::attempt::{Attempt, Patience};
use super::events::{Break, Events};
use super::failure::Progress;
use super::settings::Settings;
use super::wire::redirect::{self, Refusal};
use super::wire::{self, ConnectOptions, Pool, Request, Response, Sites, WireError};
use super::{Fetch, Reply, content, reader};
use crate::{CallContext, limits};

/// Sends to one URL, with the config's credentials and under its guard.
pub(crate) struct Poster {
    pool: Arc<Pool>,
    sites: Sites,
    dial: ConnectOptions,
    request: Request,
}

/// A success.
pub(crate) struct Posted {
    pub(crate) headers: HeaderMap,
    body: Body,
}

enum Body {
    /// `None` once it has been taken.
    Whole(Option<Value>),
    Events(Events),
}

impl Posted {
    /// The JSON of its body, or of its next event.
    pub(crate) async fn next(&mut self) -> Result<Option<Value>, PostFailure> {
        match &mut self.body {
            Body::Whole(message) => Ok(message.take()),
            Body::Events(events) => Ok(events.next().await?.map(|mut event| event["data"].take())),
        }
    }

    pub(crate) fn is_stream(&self) -> bool {
        matches!(self.body, Body::Events(_))
    }

    /// The id of the event after which the stream can be resumed, and any pause that it asks for.
    pub(crate) fn last_event(&self) -> Option<(&str, Option<Duration>)> {
        let Body::Events(events) = &self.body else { return None };
        Some((events.last_id.as_deref().filter(|id| !id.is_empty())?, events.retry))
    }

    async fn read(response: Response) -> Result<Self, PostFailure> {
        let (mut reply, headers) = (Reply::head(&response), response.headers().clone());
        if reply.is_success() && reply.is_event_stream() {
            return Ok(Self { headers, body: Body::Events(Events::new(response)) });
        }
        let most =
            if reply.is_success() { limits::RESPONSE_BYTES } else { limits::SMALL_REPLY_BYTES };
        reply.is_whole = wire::read(response, most, &mut reply.body, async {}).await?;
        match (reply.is_success(), reply.is_whole) {
            (false, _) => Err(PostFailure::Status(reply, headers.into())),
            (true, false) => Err(PostFailure::TooLarge),
            (true, true) => {
                let message = reply.text().map(|text| content::json_or_text(&text, true));
                Ok(Self { headers, body: Body::Whole(message) })
            }
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum PostFailure {
    #[error(transparent)]
    Wire(#[from] WireError),
    #[error("the status was {}", .0.status)]
    Status(Reply, Box<HeaderMap>),
    #[error("a redirect was not followed")]
    Redirect(u16, Refusal),
    #[error("the reply was too large")]
    TooLarge,
}

impl Poster {
    pub(crate) async fn post(
        &self,
        json: String,
        headers: HeaderMap,
    ) -> Result<Posted, PostFailure> {
        Posted::read(self.send(Method::POST, Some(json.into_bytes()), headers).await?).await
    }

    pub(crate) async fn get(&self, headers: HeaderMap) -> Result<Posted, PostFailure> {
        Posted::read(self.send(Method::GET, None, headers).await?).await
    }

    pub(crate) async fn delete(&self, headers: HeaderMap) -> Result<(), PostFailure> {
        self.send(Method::DELETE, None, headers).await.map(drop)
    }

    /// A redirect is followed only if it keeps the method and the origin, as for a missing `/`.
    async fn send(
        &self,
        method: Method,
        body: Option<Vec<u8>>,
        headers: HeaderMap,
    ) -> Result<Response, PostFailure> {
        let mut request = Request { method, body, ..self.request.clone() };
        request.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        request.headers.extend(headers);
        for _ in 0..limits::REDIRECTS {
            let response = wire::send(&self.pool, &self.sites, &self.dial, &request, false).await?;
            let head = Reply::head(&response);
            if !head.is_redirect() {
                return Ok(response);
            }
            let location = head.headers.get("location").map(String::as_str);
            let next = redirect::locate(&request.url, location).and_then(|url| {
                match matches!(head.status, 307 | 308) && url.origin() == request.url.origin() {
                    true => redirect::follow(&request, head.status, url),
                    false => Err(Refusal::Elsewhere),
                }
            });
            request = next.map_err(|why| PostFailure::Redirect(head.status, why))?;
        }
        Err(PostFailure::Redirect(307, Refusal::TooMany))
    }
}

impl From<Break> for PostFailure {
    fn from(why: Break) -> Self {
        match why {
            Break::Wire(fault) => Self::Wire(fault),
            Break::TooLarge(_) => Self::TooLarge,
            Break::Malformed => Self::Wire(WireError::new(wire::WireErrorKind::Reset, why)),
        }
    }
}

impl Fetch<'_> {
    pub(crate) async fn poster(&self) -> Result<Poster> {
        let dial = Attempt::new(self, Patience::Committed).connect_options().await?;
        let request = Request { body: None, ..self.settings.request.clone() };
        Ok(Poster {
            pool: Arc::clone(self.pool()),
            sites: self.client.sites.clone(),
            dial,
            request,
        })
    }

    /// The error that `http_client` would give. `is_harmless` says that the request changes nothing.
    pub(crate) fn explain(&self, failure: PostFailure, is_harmless: bool) -> ToolChainError {
        let settings = match Settings::read(self.config, self.call.declared) {
            Ok(settings) => Settings { is_idempotent: is_harmless, ..settings },
            Err(problems) => return reader::invalid(self.config, problems),
        };
        let progress = Progress::new(&settings, self.shown_host());
        match failure {
            PostFailure::Wire(fault) => match fault.cause() {
                Some(wire::Refused(refusal)) => refusal.clone(),
                None => progress.broken(fault),
            },
            PostFailure::Status(reply, headers) => {
                let status = StatusCode::from_u16(reply.status).unwrap_or_default();
                progress.status(status, &headers, self.excerpt(&reply))
            }
            PostFailure::Redirect(status, why) => progress.not_followed(status, why, None),
            PostFailure::TooLarge => progress.too_large(200, limits::RESPONSE_BYTES, String::new()),
        }
    }

    /// The host and any port, for an error.
    pub(crate) fn shown_host(&self) -> String {
        self.call.redactor().scrub(wire::host(&self.settings.request.url)).into_owned()
    }

    /// Its call, and the time that was given.
    pub(crate) fn context(&self) -> (&CallContext, Duration) {
        (self.call, self.settings.timeout)
    }
}
