//! Finds the secrets that lie inside other secrets.

use std::borrow::Cow;

use errors_core::Redactor;
use percent_encoding::percent_decode_str;
use serde_json::Value;

/// The config keys under which a value from the environment is a secret.
pub(super) const KEYS: [&str; 6] = ["auth", "body", "headers", "query", "url", "url_template"];

/// A path segment of no more lower-case letters than this is a word such as `forecast`, not a key.
const LONGEST_WORD: usize = 13;

/// `known`, and also each part of a known secret that a server may echo alone: the key in a
/// variable that holds a whole URL, or the token in one that holds `Bearer …`.
pub(super) fn redactor<'r>(known: &'r Redactor, config: &Value) -> Cow<'r, Redactor> {
    let mut redactor = Cow::Borrowed(known);
    let mut learn = |text: &str, parts: &dyn Fn(&str) -> Vec<&str>| {
        let Cow::Owned(public) = known.scrub(text) else { return };
        for part in parts(text).into_iter().filter(|part| !public.contains(part)) {
            if part.len() >= Redactor::SHORTEST_SECRET && known.scrub(part) == part {
                redactor.to_mut().add_secret(part);
                redactor.to_mut().add_secret(&percent_decode_str(part).decode_utf8_lossy());
            }
        }
    };
    for url in ["url", "url_template"].iter().filter_map(|key| config[key].as_str()) {
        learn(url, &url_parts);
    }
    let maps = ["auth", "headers"].into_iter().filter_map(|key| config[key].as_object());
    for value in maps.flat_map(|map| map.values()).filter_map(Value::as_str) {
        learn(value, &header_parts);
    }
    redactor
}

fn url_parts(url: &str) -> Vec<&str> {
    let rest = url.trim().split_once("://").map_or(url, |(_, rest)| rest);
    let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let credentials = authority.rsplit_once('@').map_or("", |(credentials, _)| credentials);
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let is_word = |it: &str| it.len() <= LONGEST_WORD && it.bytes().all(|c| c.is_ascii_lowercase());
    let segments = path.split('/').filter(|segment| !is_word(segment));
    credentials.split(':').chain(segments).chain(query.split('&').map(value_of)).collect()
}

fn header_parts(value: &str) -> Vec<&str> {
    let words = value.split(|c: char| c.is_whitespace() || c == ';');
    words.flat_map(|word| [word, value_of(word)]).collect()
}

fn value_of(pair: &str) -> &str {
    pair.split_once('=').map_or(pair, |(_, value)| value)
}

/// Whether `text` holds a secret, or a credential that the config spells out.
pub(super) fn is_revealed(text: &str, known: &Redactor, config: &Value) -> bool {
    let mut redactor = known.clone();
    for key in ["key", "password", "token"] {
        redactor.add_secret(config["auth"][key].as_str().unwrap_or_default());
    }
    let decoded = percent_decode_str(text).decode_utf8_lossy();
    [text, &decoded].into_iter().any(|text| redactor.scrub(text) != text)
}
