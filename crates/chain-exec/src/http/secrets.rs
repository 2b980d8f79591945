//! Finds the secrets that lie inside other secrets.

use errors_core::{Redactor, UrlParts};
use percent_encoding::percent_decode_str;
use serde_json::Value;

/// The config keys under which a value from the environment is a secret.
pub(super) const KEYS: [&str; 6] = ["auth", "body", "headers", "query", "url", "url_template"];

/// A path segment of no more lower-case letters than this is a word such as `forecast`, not a key.
const LONGEST_WORD: usize = 13;

/// Each part of a secret that a server may echo alone: the key in a variable that holds a whole
/// URL, or the token in one that holds `Bearer …`.
pub(super) fn within(key: &str, secret: &str) -> Vec<String> {
    let parts = match key {
        "url" | "url_template" => url_parts(secret.trim()),
        "auth" | "headers" => header_parts(secret),
        _ => Vec::new(),
    };
    let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
    parts.into_iter().flat_map(|part| [part.to_owned(), decoded(part)]).collect()
}

fn url_parts(url: &str) -> Vec<&str> {
    let UrlParts { credentials, path, query, .. } = UrlParts::of(url);
    let is_word = |it: &str| it.len() <= LONGEST_WORD && it.bytes().all(|c| c.is_ascii_lowercase());
    let segments = path.split('/').filter(|segment| !is_word(segment));
    let pairs = query.split('&').chain(path.split('&').filter(|pair| pair.contains('=')));
    credentials.split(':').chain(segments).chain(pairs.map(value_of)).collect()
}

fn header_parts(value: &str) -> Vec<&str> {
    let words = value.split(|c: char| c.is_whitespace() || c == ';');
    words.flat_map(|word| [word, value_of(word)]).collect()
}

fn value_of(pair: &str) -> &str {
    pair.split_once('=').map_or(pair, |(_, value)| value)
}

/// `known`, and also the credentials that the config spells out.
pub(super) fn with_credentials(known: &Redactor, config: &Value) -> Redactor {
    let mut redactor = known.clone();
    for key in ["key", "password", "token"] {
        redactor.add_secret(config["auth"][key].as_str().unwrap_or_default());
    }
    redactor
}

/// Whether `text` holds a secret, or a credential that the config spells out.
pub(super) fn is_revealed(text: &str, known: &Redactor, config: &Value) -> bool {
    let redactor = with_credentials(known, config);
    let decoded = percent_decode_str(text).decode_utf8_lossy();
    [text, &decoded].into_iter().any(|text| redactor.scrub(text) != text)
}
