//! What a server answered.

use std::collections::BTreeMap;
use std::fmt;

use errors_core::Redactor;
use serde_json::{Map, Value};

use super::content;
use super::wire::Response;

/// A reply as it arrived. It may echo a secret, so store only its [`scrubbed`](Self::scrubbed) form.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reply {
    /// The status code.
    pub status: u16,
    /// Names in lower case. The values of a repeated header are joined with commas.
    pub headers: BTreeMap<String, String>,
    /// The body, or as much of it as was read.
    pub body: Vec<u8>,
    /// False if the body broke off, came too slowly or was larger than allowed.
    pub is_whole: bool,
}

impl Reply {
    /// A whole reply, such as one that was stored.
    pub fn new(status: u16, headers: BTreeMap<String, String>, body: Vec<u8>) -> Self {
        Self { status, headers, body, is_whole: true }
    }

    /// The same reply without the secrets that `redactor` knows.
    #[must_use]
    pub fn scrubbed(&self, redactor: &Redactor) -> Self {
        let scrub = |text: &String| redactor.scrub(text).into_owned();
        Self {
            headers: self.headers.iter().map(|(name, it)| (scrub(name), scrub(it))).collect(),
            body: content::scrubbed(&self.body, redactor),
            ..*self
        }
    }

    /// Whether the status is 2xx or 304, which `http_client` gives as a result.
    pub fn is_success(&self) -> bool {
        matches!(self.status, 200..=299 | 304)
    }

    /// Whether the status is one that sends a request on to another URL.
    pub fn is_redirect(&self) -> bool {
        matches!(self.status, 301..=303 | 307 | 308)
    }

    /// The status and headers, with the body still to be read.
    pub(super) fn head(response: &Response) -> Self {
        let all = response.headers();
        let joined = |name| {
            let values = all.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
            values.collect::<Vec<_>>().join(", ")
        };
        let headers = all.keys().map(|name| (name.to_string(), joined(name))).collect();
        Self { status: response.status().as_u16(), headers, body: Vec::new(), is_whole: false }
    }

    /// In lower case and without its parameters.
    pub(super) fn media_type(&self) -> String {
        let declared = self.headers.get("content-type").map_or("", String::as_str);
        declared.split([';', ',']).next().unwrap_or_default().trim().to_ascii_lowercase()
    }

    pub(super) fn is_event_stream(&self) -> bool {
        self.media_type() == "text/event-stream"
    }

    /// A result without its body.
    pub(super) fn outline(&self) -> Map<String, Value> {
        let headers = self.headers.clone().into_iter().collect();
        Map::from_iter([("status_code".into(), self.status.into()), ("headers".into(), headers)])
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Reply"))
            .field("status", &self.status)
            .field("bytes", &self.body.len())
            .field("is_whole", &self.is_whole)
            .finish_non_exhaustive()
    }
}
