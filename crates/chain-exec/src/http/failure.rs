//! Says what went wrong with an attempt, whether the request took effect, and what to do next.

use std::time::Duration;

use errors_core::{Advice, Category, Effect, ErrorCode, ToolChainError, excerpt, printable};
use http::StatusCode;
use http::header::HeaderMap;
use serde_json::Value;

use super::settings::Settings;
use super::wire::redirect::Refusal;
use super::wire::{WireError, WireErrorKind};

/// Marks a failure after which no request can have reached a server.
struct Unsent;
/// Marks a failure after events had reached a `file_sink`.
struct EventsWritten;

const NO_SUCH_NAME: &str = "If it keeps failing, ask the operator to check the network, and the host's spelling in the tool's `url`.";
const UNREACHABLE: &str =
    "If it keeps failing, tell the operator that details.host cannot be reached.";
const UNTRUSTED: &str = "If it happens again, ask the operator to check the server's certificate, \
                         or to trust its authority with `ca_file`.";
const NO_ANSWER: &str = "The server may have received the request, but it is safe to send twice.";
const WILL_RECUR: &str = "The same call will fail again. Tell the operator.";

/// How far an attempt has come.
pub(super) struct Progress<'a> {
    pub(super) settings: &'a Settings<'a>,
    /// The host of the latest request.
    pub(super) host: String,
    pub(super) redirects: usize,
    /// Whether a redirect has answered the request itself, as a 303 does, and not passed it on.
    pub(super) was_answered: bool,
    pub(super) events_written: usize,
}

/// Whether a request that failed so may be sent again unasked.
pub(super) fn may_repeat(error: &ToolChainError, is_idempotent: bool) -> bool {
    // Events that reached a sink would be written twice.
    error.extension::<EventsWritten>().is_none()
        && (is_idempotent || error.extension::<Unsent>().is_some())
}

impl<'a> Progress<'a> {
    pub(super) fn new(settings: &'a Settings<'a>, host: String) -> Self {
        Self { settings, host, redirects: 0, was_answered: false, events_written: 0 }
    }

    pub(super) fn broken(&self, fault: WireError) -> ToolChainError {
        let Settings { timeout, connect_timeout, attempt_timeout, .. } = *self.settings;
        let host = &self.host;
        let (error_type, message) = match fault.kind {
            WireErrorKind::Dns => ("dns", format!("The name of `{host}` did not resolve")),
            WireErrorKind::Connect => {
                ("connect", format!("No connection to `{host}` could be made"))
            }
            WireErrorKind::ConnectTimeout => {
                ("timeout", format!("Connecting to `{host}` took more than {connect_timeout:?}"))
            }
            WireErrorKind::Tls => ("tls", format!("The TLS handshake with `{host}` failed")),
            WireErrorKind::Reset => {
                ("reset", format!("`{host}` broke off before a complete reply"))
            }
            WireErrorKind::HeadTooLarge => (
                "reset",
                format!("`{host}` answered with over 100 headers, or over 400 KiB of them"),
            ),
        };
        let arrived = fault.kind.may_have_arrived();
        let limit = if arrived { attempt_timeout.unwrap_or(timeout) } else { connect_timeout };
        let (cause, hint) = match fault.kind {
            WireErrorKind::Dns => ("DNS_FAILED", NO_SUCH_NAME),
            WireErrorKind::Connect | WireErrorKind::ConnectTimeout => {
                ("CONNECT_FAILED", UNREACHABLE)
            }
            WireErrorKind::Tls => ("TLS_FAILED", UNTRUSTED),
            WireErrorKind::Reset => ("CONNECTION_LOST", NO_ANSWER),
            WireErrorKind::HeadTooLarge => ("RESPONSE_TOO_LARGE", WILL_RECUR),
        };
        let error = network(error_type, message, limit)
            .with_cause(cause, printable(&excerpt(&fault.reason(), 200)))
            .with_hint(hint)
            .with_advice(Advice::repeat_if(fault.kind != WireErrorKind::HeadTooLarge));
        self.unanswered(error.with_source(fault), arrived || self.redirects > 0)
    }

    pub(super) fn attempt_timed_out(&self, limit: Duration) -> ToolChainError {
        let message = format!("`{}` did not answer within {limit:?}", self.host);
        let error = network("timeout", message, limit).with_hint(NO_ANSWER);
        self.unanswered(error.with_advice(Advice::REPEAT), true)
    }

    pub(super) fn call_timed_out(&self, sent: bool) -> ToolChainError {
        let limit = self.settings.timeout;
        let message = format!("`{}` did not answer in full within {limit:?}", self.host);
        let error = ToolChainError::new(ErrorCode::Timeout, message)
            .with_hint(NO_ANSWER)
            .with_advice(Advice::REPEAT);
        self.unanswered(error.with_detail("timeout_ms", milliseconds(limit)), sent)
    }

    pub(super) fn cancelled(&self, sent: bool) -> ToolChainError {
        let message = format!("The request to `{}` was cancelled", self.host);
        let error = ToolChainError::new(ErrorCode::ToolChainFailed, message)
            .with_cause("CANCELLED", "the caller no longer wanted the answer")
            .with_hint("Repeat the call if its result is still wanted.");
        self.unanswered(error, sent)
    }

    /// A reply whose status is not a success.
    pub(super) fn status(
        &self,
        status: StatusCode,
        headers: &HeaderMap,
        body: String,
    ) -> ToolChainError {
        let message = format!("`{}` answered {}", self.host, spell(status.as_u16()));
        let repeat = Advice::Repeat { after: http_wire::retry_after(headers) };
        let upstream = ToolChainError::new(ErrorCode::UpstreamError, &message);
        let error = match status.as_u16() {
            429 => rate_limited(message, headers).with_advice(repeat),
            401 | 403 => upstream.with_category(Category::Permission).with_hint(
                "The server does not accept this tool's credentials for this request. Read \
                 details.body, and tell the operator.",
            ),
            402 => upstream.with_hint(
                "The server wants payment, and this tool cannot pay. Read details.body, and use a \
                 tool that can, or tell the operator.",
            ),
            status if may_pass(status) => {
                upstream.with_hint("The server is in trouble.").with_advice(repeat)
            }
            _ => upstream.with_hint(
                "The same call will fail again. Read details.body, and correct the arguments or \
                 tell the operator.",
            ),
        };
        let error = error.with_http_status(status.as_u16()).with_detail("body", body);
        self.in_doubt(error, self.was_answered || !status.is_client_error())
    }

    pub(super) fn not_followed(
        &self,
        status: u16,
        refusal: Refusal,
        target: Option<&str>,
    ) -> ToolChainError {
        let message = format!("A redirect from `{}` was not followed: {refusal}", self.host);
        let error = ToolChainError::new(ErrorCode::UpstreamError, message)
            .with_http_status(status)
            .with_detail("body", "")
            .with_detail("redirect_host", target)
            .with_cause("REDIRECT_NOT_FOLLOWED", refusal.to_string())
            .with_hint("Ask the operator to point the tool's `url` at the address that answers.");
        self.in_doubt(error, self.was_answered || !matches!(status, 307 | 308))
    }

    /// A guard's refusal, which may be of the redirect that a request got for its work.
    pub(super) fn refused(&self, mut error: ToolChainError) -> ToolChainError {
        if !self.was_answered || self.settings.is_query() {
            return error;
        }
        error.hint.insert_str(0, "The server that redirected may have acted on the request. ");
        error.with_effect(Effect::Unknown)
    }

    /// A success whose body cannot be handed over.
    pub(super) fn unusable(
        &self,
        status: u16,
        cause: &str,
        why: String,
        body: String,
    ) -> ToolChainError {
        let message = format!("`{}` answered {}, but {why}", self.host, spell(status));
        let error = ToolChainError::new(ErrorCode::UpstreamError, message)
            .with_http_status(status)
            .with_detail("body", body)
            .with_cause(cause, why)
            .with_hint(
                "The same call will fail again. Read details.body, and change the arguments or \
                 tell the operator.",
            );
        self.after_success(error)
    }

    pub(super) fn too_large(&self, status: u16, limit: usize, body: String) -> ToolChainError {
        let why = format!("its reply is larger than {} MiB", limit >> 20);
        self.unusable(status, "RESPONSE_TOO_LARGE", why, body).with_detail("limit_bytes", limit)
    }

    /// Any failure that comes after the server has said that the request succeeded.
    pub(super) fn after_success(&self, error: ToolChainError) -> ToolChainError {
        let error = self.locate(error);
        if self.settings.only_reads() {
            return error;
        }
        error.with_effect(Effect::Applied).with_hint(
            "The request was carried out, so do not repeat it. Tell the operator that its reply \
             could not be handed over.",
        ).with_advice(Advice::STOP)
    }

    fn unanswered(&self, error: ToolChainError, sent: bool) -> ToolChainError {
        let error = error.with_detail("request_sent", sent);
        self.in_doubt(if sent { error } else { error.with_extension(Unsent) }, sent)
    }

    fn in_doubt(&self, error: ToolChainError, may_have_acted: bool) -> ToolChainError {
        let error = self.locate(error);
        if !may_have_acted || self.settings.is_query() {
            return error;
        }
        if self.settings.is_idempotent {
            return error.with_effect(Effect::Unknown);
        }
        error
            .with_effect(Effect::Unknown)
            .with_hint(
                "The server may have acted on the request. Find out whether it did before you call \
             this tool again.",
            )
            .with_advice(Advice::STOP)
    }

    fn locate(&self, error: ToolChainError) -> ToolChainError {
        let error = error.with_detail("host", &*self.host);
        match self.events_written {
            0 => error,
            count => error.with_detail("events_written", count).with_extension(EventsWritten),
        }
    }
}

fn network(error_type: &str, message: String, limit: Duration) -> ToolChainError {
    ToolChainError::new(ErrorCode::NetworkError, message)
        .with_detail("error_type", error_type)
        .with_detail("timeout_ms", milliseconds(limit))
}

fn milliseconds(limit: Duration) -> u64 {
    u64::try_from(limit.as_millis()).unwrap_or(u64::MAX)
}

fn spell(status: u16) -> String {
    let reason = StatusCode::from_u16(status).ok().and_then(|it| it.canonical_reason());
    format!("{status} {}", reason.unwrap_or_default()).trim_end().to_owned()
}

/// What the server does not tell is null.
fn rate_limited(message: String, headers: &HeaderMap) -> ToolChainError {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let number = |text: &str| text.split([',', ';']).next()?.trim().parse::<u64>().ok();
    let policy = |key: &str| {
        header("ratelimit-policy")?.split(';').find_map(|it| number(it.trim().strip_prefix(key)?))
    };
    let told =
        |name| header(&format!("ratelimit-{name}")).or(header(&format!("x-ratelimit-{name}")));
    let limit = told("limit").and_then(number).or_else(|| policy("q="));
    let window = told("window").and_then(number).or_else(|| policy("w="));
    ToolChainError::new(ErrorCode::RateLimitExceeded, message)
        .with_detail("limit", limit)
        .with_detail("window", window.map(|seconds| format!("{seconds}s")))
        .with_detail("retry_after", Value::Null)
}

/// Whether a request that got this status may get another if it is sent again.
pub(super) fn may_pass(status: u16) -> bool {
    matches!(status, 408 | 425 | 429 | 500 | 502..=504 | 506..)
}
