//! Keeps a value from being read as part of the URL, header or body around it.

use config_file::pointer;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use crate::value::{as_text, spread};
use crate::{Draft, Landing};

pub(super) const FORM: &str = "application/x-www-form-urlencoded";
pub(super) const ONE_LINE: &str = "must not contain a line break or another control character";

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Headers that steer the connection, and could take the request to another site behind it.
const STEERING: [&str; 6] =
    ["connection", "host", "proxy-authorization", "te", "upgrade", "x-forwarded-host"];

type Encoded = Result<Value, &'static str>;

pub(super) fn percent(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub(super) fn encode(landing: &Landing<'_>) -> Encoded {
    let Landing { pointer, alone, is_argument, value, .. } = *landing;
    match pointer {
        "/url" | "/url_template" if !alone => in_url(landing),
        "/url_path" if is_argument => in_path(landing),
        "/body" if !alone => Ok(in_body(landing)),
        _ if !is_argument => Ok(value.clone()),
        "/headers" => as_headers(value),
        "/response_transform" if !is_word(&as_text(value)) => {
            Err("must have only letters, digits, `_` and `-`")
        }
        _ if pointer.starts_with("/headers/") || pointer.starts_with("/auth/") => {
            in_header(landing)
        }
        _ => Ok(value.clone()),
    }
}

/// Whether what follows `start` in a URL could still change its scheme, host or port.
pub(super) fn is_in_host(start: &str) -> bool {
    // As URL parsers do, this skips any slashes and line breaks between the scheme and the host.
    let rest = start.split_once(':').map_or(start, |(_, rest)| rest);
    !rest.trim_start_matches(['/', '\\', '\t', '\r', '\n']).contains(['/', '\\', '?', '#'])
}

fn in_url(landing: &Landing<'_>) -> Encoded {
    let Landing { before, after, is_argument, value, .. } = *landing;
    let text = as_text(value);
    let in_query = before.contains(['?', '#']);
    if !is_argument {
        // The operator's own value may be a host, a path or a whole query.
        let is_value =
            in_query && before.rsplit(['?', '&']).next().is_some_and(|it| it.contains('='));
        return Ok(if is_value { percent(&text).into() } else { value.clone() });
    }
    if is_in_host(before) {
        return Err("cannot be part of the URL's host");
    }
    let encoded = percent(&text);
    if in_query { Ok(encoded.into()) } else { in_segment(before, encoded, after) }
}

fn in_path(landing: &Landing<'_>) -> Encoded {
    in_segment(landing.before, joined(landing.value, ",", percent), landing.after)
}

/// A list's items, or a map's keys and values, each encoded, with `separator` between them.
pub(super) fn joined(value: &Value, separator: &str, encode: fn(&str) -> String) -> String {
    let text = |it: &Value| encode(&as_text(it));
    let parts = match value {
        Value::Object(map) => {
            Vec::from_iter(map.iter().flat_map(|(key, it)| [encode(key), text(it)]))
        }
        other => spread(other).iter().map(text).collect(),
    };
    parts.join(separator)
}

fn in_segment(before: &str, encoded: String, after: &str) -> Encoded {
    let start = before.rsplit(['/', '\\']).next().unwrap_or_default();
    let end = after.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    // URL parsers drop tabs and line breaks anywhere, and control characters at the end.
    let segment = format!("{start}{encoded}{end}").replace(char::is_control, "");
    if matches!(&*percent_decode_str(segment.trim()).decode_utf8_lossy(), "" | "." | "..") {
        return Err("must not be empty, `.` or `..`, which would change the URL's path");
    }
    Ok(encoded.into())
}

fn in_header(landing: &Landing<'_>) -> Encoded {
    let text = as_text(landing.value);
    if text.contains(|c: char| c.is_control() && c != '\t') {
        return Err(ONE_LINE);
    }
    let is_cookie = landing.pointer.eq_ignore_ascii_case("/headers/cookie");
    if is_cookie && !landing.alone && text.contains(';') {
        return Err("must not contain `;`, which would add a cookie");
    }
    Ok(landing.value.clone())
}

fn as_headers(value: &Value) -> Encoded {
    let mut names = value.as_object().into_iter().flatten().map(|(name, _)| name);
    if names.any(|name| STEERING.contains(&&*name.to_ascii_lowercase())) {
        return Err("must not set `Host` or another header that steers the connection");
    }
    Ok(value.clone())
}

/// A body that is written as text. One that is written as a map needs no encoding.
fn in_body(landing: &Landing<'_>) -> Value {
    let (config, before, value) = (Draft(landing.config), landing.before, landing.value);
    let name =
        config.keys("/headers").into_iter().rfind(|it| it.eq_ignore_ascii_case("content-type"));
    let media = name.and_then(|name| config.text(&pointer("/headers", name)));
    let media = media.unwrap_or_default().to_ascii_lowercase();
    let opening = before.trim_start().strip_prefix(['{', '[']).map(str::trim_start);
    let text = as_text(value);
    if media.contains("json") || opening.is_some_and(|it| it.starts_with(['"', '{'])) {
        in_json(landing).into()
    } else if media.starts_with(FORM) {
        percent(&text).into()
    } else if media.contains("xml") || media.contains("html") {
        let entities =
            [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
        entities.iter().fold(text.into_owned(), |text, (c, entity)| text.replace(*c, entity)).into()
    } else {
        value.clone()
    }
}

fn in_json(landing: &Landing<'_>) -> String {
    let text = as_text(landing.value);
    let quotes = landing.before.replace(r"\\", "").replace("\\\"", "").matches('"').count();
    if quotes % 2 == 1 {
        let quoted = Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    } else if landing.is_argument {
        landing.value.to_string()
    } else {
        text.into_owned()
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
}
