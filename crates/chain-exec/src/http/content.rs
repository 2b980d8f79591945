//! Turns the bytes of a reply into JSON for an agent.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use errors_core::Redactor;
use serde_json::{Map, Value};
use serde_json_path::JsonPath;

use crate::json;
use crate::limits;
use crate::value::as_text;

/// How much of a body is scrubbed to make an excerpt.
pub(super) const EXCERPT_SOURCE_BYTES: usize = 64 * 1024;

/// Sets `body` to JSON or text, or if it has no `text`, to base64 with `body_encoding` to say so.
pub(super) fn set_body(
    result: &mut Map<String, Value>,
    (bytes, text): (&[u8], Option<&str>),
    is_json: bool,
    redactor: &Redactor,
) {
    if let Some(text) = text {
        result.insert("body".into(), json_or_text(text, is_json));
    } else {
        // Once encoded, a secret could be missed, or replaced with what no decoder reads.
        result.insert("body".into(), BASE64_STANDARD.encode(scrubbed(bytes, redactor)).into());
        result.insert("body_encoding".into(), "base64".into());
    }
}

/// Cuts a `body` that is longer than `most` bytes, as text or as JSON, to the text of its start.
pub(super) fn bound(result: &mut Value, most: usize) {
    let text = as_text(&result["body"]);
    if text.len() > most {
        // Base64 can be cut only after each fourth character.
        let most = if result.get("body_encoding").is_some() { most - most % 4 } else { most };
        let (start, length) = (text[..text.floor_char_boundary(most)].to_owned(), text.len());
        (result["truncated"], result["total_bytes"]) = (true.into(), length.into());
        result.as_object_mut().map(|it| it.shift_remove("body"));
        result["body"] = start.into();
    }
}

/// A body of any kind without secrets. One that has none stays the same, byte for byte.
pub(super) fn scrubbed(bytes: &[u8], redactor: &Redactor) -> Vec<u8> {
    if redactor.knows_no_secret() {
        return bytes.to_vec();
    }
    if let Ok(text) = str::from_utf8(bytes) {
        return scrubbed_text(text, redactor).into_bytes();
    }
    let redactor = redactor.without_short_credentials();
    let mut scrubbed = Vec::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        match chunk.valid() {
            short if short.len() < Redactor::SHORTEST_SECRET => scrubbed.extend(short.bytes()),
            text => scrubbed.extend(redactor.scrub(text).bytes()),
        }
        scrubbed.extend(chunk.invalid());
    }
    scrubbed
}

fn scrubbed_text(text: &str, redactor: &Redactor) -> String {
    let text = redactor.scrub(text);
    // JSON has more ways to spell a secret than the redactor knows.
    let mut scrubbed = String::with_capacity(text.len());
    let mut done = 0;
    for string in json::strings(&text) {
        let written = &text[string.clone()];
        if written.contains('\\')
            && let Ok(meant) = serde_json::from_str::<String>(written)
            && let Cow::Owned(clean) = redactor.scrub(&meant)
        {
            scrubbed.extend([&text[done..string.start], &Value::from(clean).to_string()]);
            done = string.end;
        }
    }
    scrubbed + &text[done..]
}

/// Servers mislabel JSON, so an object or a list is always parsed. Text such as `1.10` is not,
/// unless it `is_json`.
pub(super) fn json_or_text(text: &str, is_json: bool) -> Value {
    let text = text.trim_start_matches('\u{feff}');
    let is_json = is_json || text.trim_start().starts_with(['{', '[']);
    let is_parsed = is_json && json::values(text) <= limits::JSON_VALUES;
    is_parsed
        .then(|| serde_json::from_str(&json::with_exact_numbers(text)).ok())
        .flatten()
        .unwrap_or_else(|| text.into())
}

/// The start of a body. It is scrubbed before it is cut, since half a secret is not recognised.
pub(super) fn excerpt(bytes: &[u8], is_whole: bool, redactor: &Redactor) -> String {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(EXCERPT_SOURCE_BYTES)]);
    let mut text = scrubbed_text(&text, redactor);
    let is_cut = !is_whole || bytes.len() > EXCERPT_SOURCE_BYTES;
    if is_cut && text.chars().nth(2 * limits::BODY_EXCERPT_CHARS).is_none() {
        // The last word may be the start of a secret.
        text.truncate(text.trim_end_matches(|c: char| !c.is_whitespace() && c != '"').len());
        text.push('…');
    }
    errors_core::excerpt(&text, limits::BODY_EXCERPT_CHARS).into_owned()
}

/// A `response_transform`.
pub(super) struct Transform {
    path: JsonPath,
    /// Whether the path names one place. The shape of a result depends on this, never on the data.
    is_singular: bool,
}

impl Transform {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let path = JsonPath::parse(text).map_err(|error| {
            let position = error.position() + 1;
            format!("must be a JSONPath such as `$.items[0].name`; see character {position}")
        })?;
        // RFC 9535 lets exactly the singular queries be compared.
        let is_singular = JsonPath::parse(&format!("$[?{text}==0]")).is_ok();
        Ok(Self { path, is_singular })
    }

    /// The value that a singular path names, or the list of what any other matches.
    pub(super) fn apply(&self, body: &Value) -> Result<Value, &'static str> {
        let found = self.path.query(body);
        match found.first() {
            // An empty success has nothing to pick from, and is no failure.
            None if body.as_str().is_some_and(|it| it.trim().is_empty()) => {
                Ok(if self.is_singular { Value::Null } else { Value::Array(Vec::new()) })
            }
            None if body.is_string() => {
                Err("the body is not JSON, or has too many values to parse")
            }
            first if self.is_singular => first.cloned().ok_or("the body has nothing at that path"),
            _ if !fit_in_a_body(found.iter().copied()) => {
                Err("its matches together are larger than a body may be")
            }
            _ => Ok(found.into_iter().cloned().collect()),
        }
    }
}

/// Matches may lie inside each other, and so add up to many times the body.
fn fit_in_a_body<'a>(mut matches: impl Iterator<Item = &'a Value>) -> bool {
    let (mut bytes, mut values) = (0, 0);
    matches.all(|found| {
        let written = found.to_string();
        (bytes, values) = (bytes + written.len(), values + json::values(&written));
        bytes <= limits::RESPONSE_BYTES && values <= limits::JSON_VALUES
    })
}
