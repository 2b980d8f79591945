//! Puts a request together from `url`, `query`, `headers`, `auth` and `body`.

use base64::prelude::{BASE64_STANDARD, Engine};
use config_file::pointer;
use http::Method;
use http::header::{
    AUTHORIZATION, CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue, TRANSFER_ENCODING,
};
use serde_json::Value;
use url::Url;

use super::body::{self, pairs};
use super::encode::{ONE_LINE, joined, percent};
use super::reader::{Reader, map, one_of, scalar, string};
use super::wire::Request;
use crate::limits::{HEADERS, URL_BYTES};

const NO_SCHEME: &str = "must start with `http://` or `https://`";

/// `None` only if `reader` has been told why.
pub(super) fn request(reader: &mut Reader<'_>, method: Method) -> Option<Request> {
    let url = url(reader);
    let path = reader.optional("/url_path", string);
    let join = reader.optional("/join", separators).unwrap_or(&Value::Null);
    let mut query = reader.optional("/query", map).map(|it| pairs(it, join)).unwrap_or_default();
    let mut headers = headers(reader, join);
    authorize(reader, &mut headers, &mut query);
    let body = reader.optional("/body", |it| body::write(it, &mut headers, join));
    let mut url = url?;
    if let Some(path) = path {
        url.set_path(&format!(
            "{}/{}",
            url.path().trim_end_matches('/'),
            path.trim_start_matches('/')
        ));
    }
    let longest =
        if query.concat().len() > url.as_str().len() { "/query" } else { url_key(reader) };
    if !query.is_empty() {
        query.splice(..0, url.query().filter(|it| !it.is_empty()).map(str::to_owned));
        url.set_query(Some(&query.join("&")));
    }
    if url.as_str().len() > URL_BYTES {
        reader.refuse(longest, format!("makes the URL longer than {URL_BYTES} bytes"));
    }
    Some(Request { method, url, headers, body })
}

fn url_key(reader: &Reader<'_>) -> &'static str {
    if reader.get("/url_template").is_some() { "/url_template" } else { "/url" }
}

fn url(reader: &mut Reader<'_>) -> Option<Url> {
    let at = url_key(reader);
    if reader.get("/url").is_some_and(|url| Some(url) != reader.get(at)) {
        reader.refuse(at, "is another spelling of `url`; keep one, or set the other to null");
    }
    reader.required(at, |value| match Url::parse(string(value)?) {
        Ok(url) if !matches!(url.scheme(), "http" | "https") => Err(NO_SCHEME.into()),
        Ok(url) => Ok(url),
        Err(url::ParseError::RelativeUrlWithoutBase) => Err(NO_SCHEME.into()),
        Err(error) => Err(format!("is not a URL: {error}")),
    })
}

fn pair(name: &str, value: &str) -> String {
    format!("{}={}", percent(name), percent(value))
}

fn separators(value: &Value) -> Result<&Value, String> {
    let is_sound = map(value)?.values().all(Value::is_string);
    is_sound
        .then_some(value)
        .ok_or_else(|| "must give each name its separator, such as `\",\"`".into())
}

fn headers(reader: &mut Reader<'_>, join: &Value) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let given = reader.optional("/headers", map);
    if given.is_some_and(|it| it.len() > HEADERS) {
        reader.refuse("/headers", format!("must have at most {HEADERS} entries"));
        return headers;
    }
    // Inherited keys come first, so a tool replaces a header however it spells the name.
    for (name, value) in given.into_iter().flatten() {
        let separator = join[name].as_str();
        let entry = header_name(name).and_then(|name| match value {
            Value::Null => Ok((name, None)),
            value if let Some(separator) = separator => {
                Ok((name, Some(header_value(&joined(value, separator, str::to_owned))?)))
            }
            value => Ok((name, Some(header_value(&scalar(value)?)?))),
        });
        match entry {
            Ok((name, Some(value))) => drop(headers.insert(name, value)),
            Ok((name, None)) => drop(headers.remove(name)),
            Err(why) => reader.refuse(&pointer("/headers", name), why),
        }
    }
    headers
}

fn header_name(name: &str) -> Result<HeaderName, String> {
    match HeaderName::try_from(name) {
        Ok(name) if name == CONTENT_LENGTH || name == TRANSFER_ENCODING => {
            Err("is worked out from the body, and cannot be set".into())
        }
        Ok(name) => Ok(name),
        Err(_) => Err("is not a header's name".into()),
    }
}

/// Trims, since a token that was read from a file tends to end in a line break.
fn header_value(text: &str) -> Result<HeaderValue, String> {
    let mut value = HeaderValue::from_bytes(text.trim().as_bytes()).map_err(|_| ONE_LINE)?;
    value.set_sensitive(true);
    Ok(value)
}

fn authorize(reader: &mut Reader<'_>, headers: &mut HeaderMap, query: &mut Vec<String>) {
    if reader.optional("/auth", map).is_none() {
        return;
    }
    let kind = reader.required("/auth/type", |it| one_of(it, &["bearer", "api_key", "basic"]));
    let (name, value) = match kind {
        Some("bearer") => {
            let bearer = |it| header_value(&format!("Bearer {}", credential(it)?));
            (Some(AUTHORIZATION), reader.required("/auth/token", bearer))
        }
        Some("api_key") if reader.get("/auth/query").is_some() => {
            let name = reader.required("/auth/query", string);
            let key = reader.required("/auth/key", credential);
            return query.extend(name.zip(key).map(|(name, key)| pair(name, &key)));
        }
        Some("api_key") => {
            let name = reader.optional("/auth/header", |it| header_name(string(it)?));
            let key = reader.required("/auth/key", |it| header_value(&credential(it)?));
            (name.or(Some(HeaderName::from_static("x-api-key"))), key)
        }
        Some(_) => (Some(AUTHORIZATION), basic(reader)),
        None => return,
    };
    if let Some((name, value)) = name.zip(value) {
        headers.insert(name, value);
    }
}

fn basic(reader: &mut Reader<'_>) -> Option<HeaderValue> {
    let username = reader.required("/auth/username", |it| match scalar(it)? {
        name if name.contains(':') => Err("must not contain `:`".into()),
        name => Ok(name),
    });
    let password = reader.optional("/auth/password", scalar).unwrap_or_default();
    let both = BASE64_STANDARD.encode(format!("{}:{password}", username?));
    header_value(&format!("Basic {both}")).ok()
}

fn credential(value: &Value) -> Result<String, String> {
    match scalar(value)?.trim() {
        "" => Err("must not be empty".into()),
        text => Ok(text.to_owned()),
    }
}
