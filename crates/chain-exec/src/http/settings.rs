//! What a config asks for.

use std::time::Duration;

use http::Method;
use serde_json::Value;

use super::compose;
use super::content::Transform;
use super::reader::{Problem, Reader, flag, map, one_of, string, wait};
use super::wire::Request;
use crate::value::as_text;
use crate::{Annotations, limits};

const TIMEOUT: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

pub(super) struct Settings<'c> {
    pub(super) request: Request,
    pub(super) is_idempotent: bool,
    pub(super) timeout: Duration,
    pub(super) attempt_timeout: Option<Duration>,
    pub(super) connect_timeout: Duration,
    pub(super) ca_file: Option<&'c str>,
    pub(super) transform: Option<Transform>,
    pub(super) max_body_bytes: Option<usize>,
    pub(super) destinations: Destinations<'c>,
}

/// Where the events of a stream go.
#[derive(Default)]
pub(super) struct Destinations<'c> {
    /// How many to return, if any.
    pub(super) returned: Option<usize>,
    pub(super) files: Vec<&'c str>,
}

impl<'c> Settings<'c> {
    pub(super) fn read(config: &'c Value, declared: Annotations) -> Result<Self, Vec<Problem>> {
        let mut reader = Reader::new(config);
        let method = reader.optional("/method", method).unwrap_or_default();
        let request = compose::request(&mut reader, method);
        reader.optional("/idempotent", flag);
        let timeout = reader.optional("/timeout", wait).unwrap_or(TIMEOUT);
        let attempt_timeout = reader.optional("/attempt_timeout", wait);
        let connect_timeout = reader.optional("/connect_timeout", wait).unwrap_or(CONNECT_TIMEOUT);
        let ca_file = reader.optional("/ca_file", string);
        let transform = reader.optional("/response_transform", |it| Transform::parse(string(it)?));
        let max_body_bytes = reader.optional("/max_body_bytes", count);
        let destinations = destinations(&mut reader);
        match request {
            Some(request) if reader.problems.is_empty() => Ok(Self {
                request,
                is_idempotent: is_idempotent(config, declared),
                timeout,
                attempt_timeout,
                connect_timeout,
                ca_file,
                transform,
                max_body_bytes,
                destinations,
            }),
            _ => Err(reader.problems),
        }
    }

    /// Whether an unanswered request counts as having had no effect. A `POST` that is declared
    /// idempotent does, since that is how searches and RPC reads are sent.
    pub(super) fn is_query(&self) -> bool {
        self.only_reads() || (self.is_idempotent && self.request.method == Method::POST)
    }

    /// Whether the request asks for nothing to change.
    pub(super) fn only_reads(&self) -> bool {
        self.is_idempotent && self.request.method.is_safe()
    }
}

pub(super) fn timeout(config: &Value) -> Duration {
    Reader::new(config).optional("/timeout", wait).unwrap_or(TIMEOUT)
}

/// An annotation can only forbid a repeat: one that allows it may be inherited from a tool with
/// another method.
pub(super) fn is_idempotent(config: &Value, declared: Annotations) -> bool {
    let mut reader = Reader::new(config);
    let by_method = reader.optional("/method", method).unwrap_or_default().is_idempotent();
    declared.idempotent != Some(false) && reader.optional("/idempotent", flag).unwrap_or(by_method)
}

pub(super) fn method(value: &Value) -> Result<Method, String> {
    Method::from_bytes(one_of(value, &METHODS)?.as_bytes()).map_err(|error| error.to_string())
}

pub(super) fn destinations<'c>(reader: &mut Reader<'c>) -> Destinations<'c> {
    if !reader.get("/stream").is_some_and(Value::is_boolean) {
        reader.optional("/stream", map);
    }
    reader.optional("/stream/transport", |it| one_of(it, &["sse"]));
    let length = |it: &Value| it.as_array().map(Vec::len).ok_or_else(|| "must be a list".into());
    let Some(length @ 1..) = reader.optional("/stream/destinations", length) else {
        return Destinations { returned: Some(limits::RETURNED_EVENTS), files: Vec::new() };
    };
    let mut destinations = Destinations::default();
    for index in 0..length {
        let at = |key| format!("/stream/destinations/{index}/{key}");
        match reader.required(&at("type"), |it| one_of(it, &["return", "file_sink", "null_sink"])) {
            Some("return") => {
                let most = reader.optional(&at("max_size"), count);
                destinations.returned = most.or(Some(limits::RETURNED_EVENTS));
            }
            Some("file_sink") => {
                reader.optional(&at("format"), |it| one_of(it, &["jsonl"]));
                destinations.files.extend(reader.required(&at("path"), string));
            }
            _ => {}
        }
    }
    destinations
}

fn count(value: &Value) -> Result<usize, String> {
    let count = as_text(value).parse().ok().filter(|count| *count > 0);
    count.ok_or_else(|| "must be a whole number >= 1".into())
}
