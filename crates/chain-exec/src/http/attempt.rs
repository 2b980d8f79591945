//! One attempt at a request, with its redirects, from the first check to the result.

use std::time::Duration;

use errors_core::{Redactor, Result, ToolChainError, ValidationError};
use reqwest::{Certificate, Response, StatusCode};
use serde_json::{Map, Value};
use tokio::time::{Instant, timeout_at};
use url::{Position, Url};

use super::events::{Break, Events};
use super::failure::Progress;
use super::settings::Settings;
use super::sink::Sink;
use super::wire::redirect::{self, Refusal};
use super::wire::{self, Dial, Request};
use super::{HttpClient, content, secrets};
use crate::{CallContext, limits};

const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);
/// The status of a failure is known by then, and its body is only an illustration.
const ERROR_BODY_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Attempt<'a> {
    client: &'a HttpClient,
    settings: &'a Settings<'a>,
    config: &'a Value,
    call: &'a CallContext,
    redactor: &'a Redactor,
    progress: Progress<'a>,
    started: Instant,
    /// The attempt's own time limit, within the call's.
    limit: Option<Duration>,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(
        client: &'a HttpClient,
        settings: &'a Settings<'a>,
        config: &'a Value,
        call: &'a CallContext,
    ) -> Self {
        let redactor = call.redactor();
        let host = wire::host(&settings.request.url).to_owned();
        let progress =
            Progress { settings, host, redirects: 0, was_answered: false, events_written: 0 };
        // Giving up early helps only if there will be another try.
        let may_retry = settings.is_idempotent && !call.is_last_attempt();
        let limit = settings.attempt_timeout.or(may_retry.then_some(ATTEMPT_TIMEOUT));
        Self { client, settings, config, call, redactor, progress, started: Instant::now(), limit }
    }

    pub(super) async fn make(mut self) -> Result<Value> {
        for path in &self.settings.destinations.files {
            Sink::check(&self.client.project, path)?;
        }
        let dial = Dial { timeout: self.settings.connect_timeout, roots: self.roots().await? };
        if self.call.cancellation().is_cancelled() {
            return Err(self.progress.cancelled(false));
        }
        let response = self.exchange(&dial).await?;
        let status = response.status();
        if !status.is_success() && status != StatusCode::NOT_MODIFIED {
            return Err(self.refused(response).await);
        }

        let mut result = Map::new();
        result.insert("status_code".into(), status.as_u16().into());
        result.insert("headers".into(), content::headers(response.headers()));
        match content::media_type(response.headers()).as_str() {
            "text/event-stream" => self.stream(response, &mut result).await?,
            media => self.read(response, media.ends_with("json"), &mut result).await?,
        }
        let mut result = Value::Object(result);
        self.redactor.scrub_json(&mut result);
        if let Some(transform) = &self.settings.transform {
            result["body"] = transform.apply(&result["body"]).map_err(|why| {
                let body = super::reader::as_text(&result["body"]);
                let body = content::excerpt(body.as_bytes(), true, self.redactor);
                let why = format!("`response_transform` failed: {why}");
                self.progress.unusable(status, "TRANSFORM_FAILED", why, body)
            })?;
        }
        Ok(result)
    }

    async fn roots(&self) -> Result<Option<Vec<u8>>> {
        let Some(path) = self.settings.ca_file else { return Ok(None) };
        let invalid =
            |why| ToolChainError::invalid_input(vec![ValidationError::new("ca_file", why)]);
        let pem = tokio::fs::read(self.client.project.join(path)).await;
        let pem = pem.map_err(|error| invalid(format!("cannot be read: {}", error.kind())))?;
        let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
        match Certificate::from_pem_bundle(pem) {
            Ok(roots) if !roots.is_empty() => Ok(Some(pem.to_vec())),
            _ => Err(invalid("must hold certificates in PEM".into())),
        }
    }

    /// Sends the request and follows its redirects, up to the head of the final reply.
    async fn exchange(&mut self, dial: &Dial) -> Result<Response> {
        let mut redirected = None;
        loop {
            let request = redirected.as_ref().unwrap_or(&self.settings.request);
            let sent = self.in_time(wire::send(&self.client.pool, dial, request)).await?;
            let response = sent.map_err(|fault| self.progress.broken(fault))?;
            let Some(location) = redirect::location(&response) else { return Ok(response) };

            let status = response.status();
            let target = location.as_ref().ok().map(|url| self.host_of(url));
            let next = location.and_then(|url| self.follow(request, status, url));
            let next =
                next.map_err(|it| self.progress.not_followed(status, it, target.as_deref()))?;
            self.progress.host = self.host_of(&next.url);
            self.progress.redirects += 1;
            self.progress.was_answered |= !matches!(status.as_u16(), 307 | 308);
            redirected = Some(next);
        }
    }

    fn host_of(&self, url: &Url) -> String {
        self.redactor.scrub(wire::host(url)).into_owned()
    }

    fn follow(&self, sent: &Request, status: StatusCode, url: Url) -> Result<Request, Refusal> {
        if self.progress.redirects == limits::REDIRECTS {
            return Err(Refusal::TooMany);
        }
        // Servers often copy the query, with any key in it, into the new location.
        let reveals = |part: &str| secrets::is_revealed(part, self.redactor, self.config);
        if url.origin() != self.settings.request.url.origin()
            && (reveals(&url[Position::BeforePath..Position::AfterQuery])
                || reveals(&url[Position::BeforeUsername..Position::AfterPassword]))
        {
            return Err(Refusal::Credential);
        }
        redirect::follow(sent, status, url)
    }

    async fn refused(&self, mut response: Response) -> ToolChainError {
        let mut body = Vec::new();
        let reading = wire::read(&mut response, content::EXCERPT_SOURCE_BYTES, &mut body);
        let read = timeout_at(Instant::now() + ERROR_BODY_WAIT, self.in_time(reading)).await;
        let body = content::excerpt(&body, matches!(read, Ok(Ok(Ok(true)))), self.redactor);
        self.progress.status(response.status(), response.headers(), body)
    }

    async fn read(
        &self,
        mut response: Response,
        is_json: bool,
        result: &mut Map<String, Value>,
    ) -> Result<()> {
        let mut body = Vec::new();
        let read =
            self.in_time(wire::read(&mut response, limits::RESPONSE_BYTES, &mut body)).await?;
        if !read.map_err(|fault| self.progress.broken(fault))? {
            let body = content::excerpt(&body, false, self.redactor);
            return Err(self.too_large(response.status(), limits::RESPONSE_BYTES, body));
        }
        content::set_body(result, &body, is_json, self.redactor);
        Ok(())
    }

    async fn stream(&mut self, response: Response, result: &mut Map<String, Value>) -> Result<()> {
        // A stream that has begun is not a server that hangs.
        self.limit = self.settings.attempt_timeout;
        let (status, destinations) = (response.status(), &self.settings.destinations);
        let mut sinks = Vec::new();
        for path in &destinations.files {
            let sink = Sink::open(&self.client.project, path).await;
            sinks.push(sink.map_err(|error| self.progress.after_success(error))?);
        }

        let mut events = Events::new(response);
        let (mut kept, mut count, mut bytes, mut truncated) = (Vec::new(), 0_usize, 0, false);
        while let Some(mut event) =
            self.in_time(events.next()).await?.map_err(|why| self.broken_stream(status, why))?
        {
            self.redactor.scrub_json(&mut event);
            let line = format!("{event}\n");
            for sink in &mut sinks {
                sink.write(&line).await.map_err(|error| self.progress.after_success(error))?;
            }
            self.progress.events_written += usize::from(!sinks.is_empty());
            (count, bytes) = (count + 1, bytes + line.len());
            match destinations.returned {
                Some(most) if count <= most && bytes <= limits::RESPONSE_BYTES => kept.push(event),
                Some(_) => truncated = true,
                None => {}
            }
            // To hang up on any other request might stop the work that it started.
            if truncated && sinks.is_empty() && self.settings.only_reads() {
                break;
            }
        }
        result.insert("body".into(), kept.into());
        result.insert("events".into(), count.into());
        result.insert("truncated".into(), truncated.into());
        Ok(())
    }

    fn broken_stream(&self, status: StatusCode, why: Break) -> ToolChainError {
        match why {
            Break::Wire(fault) => self.progress.broken(fault),
            Break::TooLarge(limit) => self.too_large(status, limit, String::new()),
            Break::Malformed => {
                let why = "its event stream is not UTF-8".into();
                self.progress.unusable(status, "MALFORMED_STREAM", why, String::new())
            }
        }
    }

    fn too_large(&self, status: StatusCode, limit: usize, body: String) -> ToolChainError {
        let why = format!("its reply is larger than {} MiB", limit >> 20);
        let error = self.progress.unusable(status, "RESPONSE_TOO_LARGE", why, body);
        error.with_detail("limit_bytes", limit)
    }

    /// Runs `work` unless the caller leaves or time runs out. Dropping it closes the connection.
    async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let own = self.limit.filter(|limit| self.started + *limit < self.call.deadline());
        let deadline = own.map_or(self.call.deadline(), |limit| self.started + limit);
        tokio::select! {
            biased;
            () = self.call.cancellation().cancelled() => Err(self.progress.cancelled(true)),
            () = tokio::time::sleep_until(deadline) => Err(match own {
                Some(limit) => self.progress.attempt_timed_out(limit),
                None => self.progress.call_timed_out(),
            }),
            done = work => Ok(done),
        }
    }
}
