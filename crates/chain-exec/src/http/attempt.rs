//! One attempt at a request: its redirects, its time limits and the reading of its reply.

use std::time::Duration;

use errors_core::host::Reach;
use errors_core::{Result, ToolChainError, ValidationError};
use futures::StreamExt;
use tokio::time::{Instant, timeout};
use url::{Position, Url};

use super::failure::Progress;
use super::spool::Received;
use super::wire::redirect::{self, Refusal};
use super::wire::{self, ConnectOptions, Request, Response, inward};
use super::{Fetch, Reply, content, reply, secrets, spool};
use crate::limits;

const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);
/// The status of a failure is known by then, and its body is only an illustration.
const ERROR_BODY_WAIT: Duration = Duration::from_secs(2);

/// When an attempt gives up before the call's deadline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Patience {
    /// When the caller leaves, or if there is a better use for the time in another attempt.
    Usual { is_last: bool },
    /// Never: the reply matters even if nobody is waiting for it.
    Committed,
}

pub(super) struct Attempt<'a> {
    fetch: &'a Fetch<'a>,
    patience: Patience,
    /// Whether another attempt follows if this one's connection breaks.
    may_retry: bool,
    started: Instant,
    /// Where the host that last redirected is. No request goes further inside.
    least_reach: Reach,
    /// The attempt's own time limit, within the call's.
    pub(super) limit: Option<Duration>,
    pub(super) progress: Progress<'a>,
    /// Whether any of its requests can have left this process.
    pub(super) may_have_arrived: bool,
    /// Whether the guard ended it.
    pub(super) was_refused: bool,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(fetch: &'a Fetch<'a>, patience: Patience) -> Self {
        let settings = &fetch.settings;
        let host = host_of(fetch, &fetch.target().url);
        // Giving up early helps only if there will be another try.
        let may_retry = settings.is_idempotent && patience == Patience::Usual { is_last: false };
        let limit = settings.attempt_timeout.or(may_retry.then_some(ATTEMPT_TIMEOUT));
        Self {
            fetch,
            patience,
            may_retry,
            started: Instant::now(),
            least_reach: Reach::Local,
            limit: limit.filter(|_| patience != Patience::Committed),
            progress: Progress::new(settings, host),
            may_have_arrived: false,
            was_refused: false,
        }
    }

    /// Follows redirects up to the head of the final reply, and gives the request that got it.
    pub(super) async fn exchange(&mut self, mut request: Request) -> Result<(Request, Response)> {
        loop {
            let response = self.send(&request).await?;
            if !reply::is_redirect(response.status().as_u16()) {
                return Ok((request, response));
            }
            let head = Reply::head(&response);
            let next = self.redirect(&request, &head)?;
            // A guard judges each address itself.
            if !self.fetch.pool().is_guarded() {
                let sender = inward::reach_of_sender(&request.url, wire::sender(&response));
                self.least_reach = self.in_time(sender).await?;
                if self.in_time(inward::leads_inside(&next.url, self.least_reach)).await? {
                    let target = host_of(self.fetch, &next.url);
                    return Err(self.progress.not_followed(
                        head.status,
                        Refusal::Inward,
                        Some(&target),
                    ));
                }
            }
            request = next;
        }
    }

    /// Sends one request, up to the head of its reply.
    pub(super) async fn send(&mut self, request: &Request) -> Result<Response> {
        let Fetch { client, call, .. } = self.fetch;
        self.progress.host = host_of(self.fetch, &request.url);
        let dial = self.connect_options().await?;
        let earlier = self.may_have_arrived;
        if self.heeds_caller() && call.cancellation().is_cancelled() {
            return Err(self.progress.cancelled(earlier));
        }
        if Instant::now() >= call.deadline() {
            return Err(self.progress.call_timed_out(earlier));
        }
        self.may_have_arrived = true;
        let sending = wire::send(self.fetch.pool(), &client.sites, &dial, request, self.may_retry);
        self.in_time(sending).await?.map_err(|fault| {
            self.may_have_arrived = earlier || fault.kind.may_have_arrived();
            let refusal = fault.cause().map(|wire::Refused(it)| self.progress.refused(it.clone()));
            self.was_refused = refusal.is_some();
            refusal.unwrap_or_else(|| self.progress.broken(fault))
        })
    }

    /// The request that `reply` asks for in place of `sent`, if it may be made.
    pub(super) fn redirect(&mut self, sent: &Request, reply: &Reply) -> Result<Request> {
        let location = reply.headers.get("location").filter(|_| reply.is_redirect());
        let location = redirect::locate(&sent.url, location.map(String::as_str));
        let target = location.as_ref().ok().map(|url| host_of(self.fetch, url));
        let next = location.and_then(|url| self.follow(sent, reply.status, url));
        let next =
            next.map_err(|why| self.progress.not_followed(reply.status, why, target.as_deref()))?;
        self.progress.redirects += 1;
        self.progress.was_answered |= !matches!(reply.status, 307 | 308);
        Ok(next)
    }

    /// Turns any status but a success into its error.
    pub(super) async fn succeeded(&self, response: Response) -> Result<Response> {
        if reply::is_success(response.status().as_u16()) {
            return Ok(response);
        }
        let (status, headers, mut reply) =
            (response.status(), response.headers().clone(), Reply::head(&response));
        let reading =
            wire::read(response, content::EXCERPT_SOURCE_BYTES, &mut reply.body, async {});
        let read = timeout(ERROR_BODY_WAIT, self.in_time(reading)).await;
        reply.is_whole = matches!(read, Ok(Ok(Ok(true))));
        Err(self.progress.status(status, &headers, self.fetch.excerpt(&reply)))
    }

    /// Reads up to `most_bytes` of the body, and fails if they do not come.
    pub(super) async fn read(&self, response: Response, most_bytes: usize) -> Result<Reply> {
        let (Fetch { client, call, .. }, mut reply) = (self.fetch, Reply::head(&response));
        let turn = client.memory.reserve(wire::length(&response), &call.reply_memory);
        let read = self.in_time(wire::read(response, most_bytes, &mut reply.body, turn)).await?;
        reply.is_whole = read.map_err(|fault| self.progress.broken(fault))?;
        Ok(reply)
    }

    pub(super) async fn read_whole(&self, response: Response) -> Result<Reply> {
        let reply = self.read(response, limits::RESPONSE_BYTES).await?;
        if reply.is_whole {
            return Ok(reply);
        }
        let body = self.fetch.excerpt(&reply);
        Err(self.progress.too_large(reply.status, limits::RESPONSE_BYTES, body))
    }

    /// Reads up to `most_bytes` of the body, and keeps whatever comes.
    pub(super) async fn salvage(&self, response: Response, most_bytes: usize) -> Result<Received> {
        let memory = self.fetch.client.memory.spooled.clone();
        let mut received = Received::new(Reply::head(&response), memory);
        let mut chunks = wire::chunks(response);
        loop {
            let chunk = match self.in_time(chunks.next()).await {
                Ok(Some(Ok(chunk))) => chunk,
                end => {
                    received.head.is_whole = matches!(end, Ok(None));
                    return Ok(received);
                }
            };
            let room = most_bytes.saturating_sub(received.bytes());
            let pushed = received.push(&chunk[..chunk.len().min(room)]).await;
            received = pushed.map_err(spool::unread)?;
            if chunk.len() > room {
                return Ok(received);
            }
        }
    }

    /// Runs `work` unless the caller leaves or time runs out. Dropping it closes the connection.
    pub(super) async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let call = self.fetch.call;
        let own = self.limit.filter(|limit| self.started + *limit < call.deadline());
        let deadline = own.map_or(call.deadline(), |limit| self.started + limit);
        tokio::select! {
            biased;
            () = call.cancellation().cancelled(), if self.heeds_caller() => {
                Err(self.progress.cancelled(true))
            }
            () = tokio::time::sleep_until(deadline) => Err(match own {
                Some(limit) => self.progress.attempt_timed_out(limit),
                None => self.progress.call_timed_out(true),
            }),
            done = work => Ok(done),
        }
    }

    fn heeds_caller(&self) -> bool {
        self.patience != Patience::Committed
    }

    pub(super) async fn connect_options(&self) -> Result<ConnectOptions> {
        let (timeout, least_reach) = (self.fetch.settings.connect_timeout, self.least_reach);
        Ok(ConnectOptions { timeout, roots: self.roots().await?, least_reach })
    }

    async fn roots(&self) -> Result<Option<Vec<u8>>> {
        let Some(path) = self.fetch.settings.ca_file else { return Ok(None) };
        let invalid =
            |why| ToolChainError::invalid_input(vec![ValidationError::new("ca_file", why)]);
        let pem = tokio::fs::read(self.fetch.client.project.join(path)).await;
        let pem = pem.map_err(|error| invalid(format!("cannot be read: {}", error.kind())))?;
        let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
        match wire::certificates(pem) {
            Some(_) => Ok(Some(pem.to_vec())),
            None => Err(invalid("must hold certificates in PEM".into())),
        }
    }

    fn follow(&self, sent: &Request, status: u16, url: Url) -> Result<Request, Refusal> {
        let Fetch { config, call, settings, .. } = self.fetch;
        if self.progress.redirects == limits::REDIRECTS {
            return Err(Refusal::TooMany);
        }
        // Servers often copy the query, with any key in it, into the new location.
        let reveals = |part: &str| secrets::is_revealed(part, call.redactor(), config);
        if url.origin() != settings.request.url.origin()
            && (reveals(&url[Position::BeforePath..Position::AfterQuery])
                || reveals(&url[Position::BeforeUsername..Position::AfterPassword]))
        {
            return Err(Refusal::Credential);
        }
        redirect::follow(sent, status, url)
    }
}

fn host_of(fetch: &Fetch<'_>, url: &Url) -> String {
    fetch.call.redactor().scrub(wire::host(url)).into_owned()
}
