//! Writes a query, a form or a body as its media type asks.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use http::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::encode::{FORM, joined, percent};
use crate::value::as_text;

const MULTIPART: &str = "multipart/form-data";

/// The bytes of `body`. Sets its `Content-Type`, unless `headers` has all of that.
pub(super) fn write(
    body: &Value,
    headers: &mut HeaderMap,
    join: &Value,
) -> Result<Vec<u8>, String> {
    let is_json = body.as_str().is_none_or(|text| {
        text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<&RawValue>(text).is_ok()
    });
    let usual = if is_json { "application/json" } else { "text/plain; charset=utf-8" };
    let declared = headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(usual));
    let media = String::from_utf8_lossy(declared.as_bytes()).to_ascii_lowercase();
    let is_written = body.is_string() && media.contains("boundary=");
    let is_form = media.starts_with(FORM) || (media.starts_with(MULTIPART) && !is_written);
    // Most hosts can send a map only as text.
    let from_text = body.as_str().filter(|_| is_form).and_then(parsed);
    let fields = from_text.as_ref().unwrap_or(body).as_object().filter(|_| is_form);
    if is_form && media.starts_with(MULTIPART) {
        let (boundary, bytes) = multipart(fields.ok_or("must be a map, to be sent as a form")?);
        let with_boundary = HeaderValue::try_from(format!("{MULTIPART}; boundary={boundary}"));
        *declared = with_boundary.map_err(|error| error.to_string())?;
        return Ok(bytes);
    }
    Ok(fields
        .map_or_else(|| as_text(body).into_owned(), |it| pairs(it, join).join("&"))
        .into_bytes())
}

/// The map or the list that `text` is, with every digit of its numbers.
pub(super) fn parsed(text: &str) -> Option<Value> {
    Some(super::content::json_or_text(text, false)).filter(|it| !it.is_string())
}

/// Each `name=value` of a query or a form, encoded. `join` has a separator for the names whose
/// lists make one value.
pub(super) fn pairs(fields: &Map<String, Value>, join: &Value) -> Vec<String> {
    let separator = |name: &str| join[name].as_str().filter(|_| !fields[name].is_null());
    let apart = Map::from_iter(fields.clone().into_iter().filter(|it| separator(&it.0).is_none()));
    let all = flatten(&apart, percent, |_| false).into_iter();
    let all = all.map(|(name, value)| format!("{name}={}", percent(&as_text(value))));
    let together = fields.iter().filter_map(|(name, value)| {
        // A comma inside an item is encoded, so the one between items must not be.
        let separator =
            separator(name).map(|it| if it == "," { it.to_owned() } else { percent(it) })?;
        Some(format!("{}={}", percent(name), joined(value, &separator, percent)))
    });
    all.chain(together).collect()
}

/// A map gives `name[key]`, and null nothing. A list of plain values at the top repeats its name,
/// and any other list gives `name[0]`.
fn flatten(
    fields: &Map<String, Value>,
    encode: fn(&str) -> String,
    is_leaf: fn(&Value) -> bool,
) -> Vec<(String, &Value)> {
    let is_plain = |it: &Value| is_leaf(it) || !(it.is_object() || it.is_array());
    let top = fields.iter().flat_map(|(name, value)| {
        let repeated = value.as_array().filter(|items| items.iter().all(is_plain));
        let values = repeated.map_or(std::slice::from_ref(value), Vec::as_slice);
        // Brackets of its own stand for those that a map's keys or a list's places go in.
        let is_nested = repeated.is_none() && !is_plain(value);
        let name = name.strip_suffix("[]").filter(|_| is_nested).unwrap_or(name);
        values.iter().map(move |it| (encode(name), it))
    });
    let (mut left, mut flat) = (Vec::from_iter(top.rev()), Vec::new());
    while let Some((name, value)) = left.pop() {
        match value {
            Value::Null => {}
            Value::Object(map) if !is_leaf(value) => {
                left.extend(
                    map.iter().rev().map(|(key, it)| (format!("{name}[{}]", encode(key)), it)),
                );
            }
            Value::Array(items) => {
                left.extend(
                    items.iter().enumerate().rev().map(|(at, it)| (format!("{name}[{at}]"), it)),
                );
            }
            _ => flat.push((name, value)),
        }
    }
    flat
}

/// A boundary that no part has in it, and the body.
fn multipart(fields: &Map<String, Value>) -> (String, Vec<u8>) {
    let parts =
        Vec::from_iter(flatten(fields, quoted, is_file).into_iter().map(|(name, value)| {
            let (file, content) = match is_file(value) {
                true => {
                    let media =
                        value["content_type"].as_str().unwrap_or("application/octet-stream");
                    let (name, media) =
                        (quoted(&as_text(&value["filename"])), media.replace(char::is_control, ""));
                    (
                        format!("; filename=\"{name}\"\r\nContent-Type: {media}").into(),
                        as_text(&value["content"]),
                    )
                }
                false => (Cow::Borrowed(""), as_text(value)),
            };
            format!("Content-Disposition: form-data; name=\"{name}\"{file}\r\n\r\n{content}\r\n")
        }));
    let mut hasher = DefaultHasher::new();
    let boundary = loop {
        parts.hash(&mut hasher);
        let boundary = format!("bursar-{:016x}", hasher.finish());
        if !parts.iter().any(|part| part.contains(&boundary)) {
            break boundary;
        }
    };
    let body = String::from_iter(parts.iter().map(|part| format!("--{boundary}\r\n{part}")));
    let body = format!("{body}--{boundary}--\r\n");
    (boundary, body.into_bytes())
}

fn is_file(value: &Value) -> bool {
    value["filename"].is_string() && !value["content"].is_null()
}

/// For between the quotes of a part's header, as browsers write it.
fn quoted(name: &str) -> String {
    name.replace('\\', "%5C").replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A")
}
