//! What a server answered.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use encoding_rs::mem::decode_latin1;
use encoding_rs::{Encoding, UTF_8};
use errors_core::Redactor;
use http::header::WWW_AUTHENTICATE;
use serde_json::{Map, Value};

use super::content;
use super::wire::Response;

const BYTES_PER_STRAY: usize = 100;
const EVENT_STREAM: &str = "text/event-stream";

/// Headers about one connection, which say nothing of the reply. `Connection` can name more.
const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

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

    /// The same reply in valid UTF-8, if it is text in a charset. With more than a few stray bytes it
    /// may be a file under a wrong label, and stays as it is.
    #[doc(hidden)]
    pub fn in_utf8(&self) -> Cow<'_, Self> {
        let is_text =
            |text: &String| text.matches('\u{fffd}').count() <= text.len() / BYTES_PER_STRAY;
        let decoded = self
            .charset()
            .filter(|it| self.is_whole || *it != UTF_8)
            .map(|it| it.decode(&self.body).0);
        let text = match decoded {
            Some(Cow::Owned(text)) if is_text(&text) => text,
            _ => return Cow::Borrowed(self),
        };
        let mut headers = self.headers.clone();
        headers.remove("content-length");
        headers.insert("content-type".into(), format!("{}; charset=utf-8", self.media_type()));
        Cow::Owned(Self { headers, body: text.into_bytes(), ..*self })
    }

    /// The pause that it asks for, in seconds.
    #[doc(hidden)]
    pub fn retry_after(&self) -> Option<u64> {
        let value = self.headers.get("retry-after")?.try_into().ok()?;
        http_wire::retry_after(&http::HeaderMap::from_iter([(http::header::RETRY_AFTER, value)]))
    }

    /// Whether a later request may be answered otherwise.
    #[doc(hidden)]
    pub fn may_pass(status: u16) -> bool {
        super::failure::may_pass(status)
    }

    /// The body as text. `None` if it is neither said to be text in some charset, nor valid UTF-8.
    pub(super) fn text(&self) -> Option<Cow<'_, str>> {
        match self.charset() {
            Some(charset) => Some(charset.decode(&self.body).0),
            None => str::from_utf8(&self.body).ok().map(Cow::Borrowed),
        }
    }

    /// The declared one. JSON and events are UTF-8 without it, and a picture is no text with it.
    fn charset(&self) -> Option<&'static Encoding> {
        let media = self.media_type();
        let is_utf8 = media.ends_with("json") || self.is_event_stream();
        let is_text = is_utf8
            || media.starts_with("text/")
            || ["xml", "javascript", "yaml", "csv", "urlencoded"]
                .iter()
                .any(|it| media.ends_with(it));
        let declared = self.headers.get("content-type")?.to_ascii_lowercase();
        let label = declared.split([';', ',']).find_map(|it| it.trim().strip_prefix("charset="));
        let label = label.filter(|_| is_text).map(|it| it.trim_matches('"').as_bytes());
        let known = label.and_then(Encoding::for_label_no_replacement);
        known.or(is_utf8.then_some(UTF_8))
    }

    /// Whether the status is 2xx or 304, which `http_client` gives as a result.
    pub fn is_success(&self) -> bool {
        is_success(self.status)
    }

    /// Whether the status is one that sends a request on to another URL.
    pub fn is_redirect(&self) -> bool {
        is_redirect(self.status)
    }

    /// The status and headers, with the body still to be read.
    pub(super) fn head(response: &Response) -> Self {
        let all = response.headers();
        let joined = |name| {
            let decode =
                if name == WWW_AUTHENTICATE { challenge_text } else { String::from_utf8_lossy };
            Vec::from_iter(all.get_all(name).iter().map(|it| decode(it.as_bytes()))).join(", ")
        };
        let mut headers: BTreeMap<_, _> =
            all.keys().map(|name| (name.to_string(), joined(name))).collect();
        let named = headers.get("connection").map(|it| it.to_ascii_lowercase()).unwrap_or_default();
        named.split(',').chain(HOP_BY_HOP).for_each(|name| _ = headers.remove(name.trim()));
        Self { status: response.status().as_u16(), headers, body: Vec::new(), is_whole: false }
    }

    /// In lower case and without its parameters.
    pub(super) fn media_type(&self) -> String {
        media_type(self.headers.get("content-type").map_or("", String::as_str))
    }

    pub(super) fn is_event_stream(&self) -> bool {
        self.media_type() == EVENT_STREAM
    }

    /// A result without its body.
    pub(super) fn outline(&self) -> Map<String, Value> {
        let headers = self.headers.clone().into_iter().collect();
        Map::from_iter([("status_code".into(), self.status.into()), ("headers".into(), headers)])
    }
}

pub(super) fn is_success(status: u16) -> bool {
    matches!(status, 200..=299 | 304)
}

pub(super) fn is_redirect(status: u16) -> bool {
    matches!(status, 301..=303 | 307 | 308)
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    let declared = response.headers().get(http::header::CONTENT_TYPE).map(|it| it.as_bytes());
    media_type(&String::from_utf8_lossy(declared.unwrap_or_default())) == EVENT_STREAM
}

fn media_type(content_type: &str) -> String {
    content_type.split([';', ',']).next().unwrap_or_default().trim().to_ascii_lowercase()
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

/// A challenge is echoed to its seller, who compares the text. MPP's sellers in Go write it as UTF-8,
/// and those in Node.js and Python as Latin-1.
fn challenge_text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| decode_latin1(bytes), Cow::Borrowed)
}
