//! Finds the secrets that lie inside other secrets.

use config_file::pointer;
use errors_core::{Redactor, UrlParts};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::value::as_text;
use crate::{Draft, credentials};

/// The config keys under which a value from the environment is a secret.
pub(super) const KEYS: [&str; 7] =
    ["auth", "body", "headers", "query", "url", "url_path", "url_template"];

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

/// The credentials that `auth` or a header such as `Authorization` has, and those that the environment
/// puts under a name like a credential's.
pub(super) fn credentials(config: Draft<'_>) -> Vec<String> {
    let fixed = config.fixed();
    let written = |at: &str| {
        let text = config
            .text(at)
            .or_else(|| Some(as_text(fixed.pointer(at).filter(|it| it.is_number())?).into()));
        text.filter(|it| !config.has_arguments(at) && !it.trim().is_empty())
            .map(|it| it.trim().to_owned())
    };
    let mut found = Vec::from_iter(["/auth/key", "/auth/token"].into_iter().filter_map(written));
    match (written("/auth/username"), written("/auth/password")) {
        (Some(user), Some(password)) => found.extend([format!("{user}:{password}"), password]),
        // With no password, the user's name is the key.
        (Some(user), None) => found.extend([format!("{user}:"), user]),
        (None, password) => found.extend(password),
    }
    let names = config.keys("/headers").into_iter().filter(|name| credentials::is_header(name));
    let headers = names.filter_map(|name| written(&pointer("/headers", name)));
    let values = ["/headers", "/query", "/body"]
        .into_iter()
        .flat_map(|at| credentials::from_variables(config, at));
    found.extend(
        values.chain(headers).filter_map(|it| Some(it.split_whitespace().last()?.to_owned())),
    );
    for at in ["/url", "/url_template"].into_iter().filter(|at| config.has_variables(at)) {
        let url = config.text(at).unwrap_or_default();
        let parts = UrlParts::of(&url);
        found.extend(parts.credentials.contains(':').then(|| parts.credentials.to_owned()));
        let pairs = parts.query.split('&').filter_map(|pair| pair.split_once('='));
        let keys =
            pairs.filter(|(name, it)| credentials::is_named_like_one(name) && !it.contains('{'));
        found.extend(keys.chain(parts.credentials.split_once(':')).map(|(_, it)| it.to_owned()));
    }
    found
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
