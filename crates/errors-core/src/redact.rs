//! Keeps secrets and local paths out of whatever leaves the process.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::path::{MAIN_SEPARATOR, Path};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};

use crate::ToolChainError;

/// What stands in the place of a secret.
#[doc(hidden)]
pub const REDACTED: &str = "[redacted]";
const URL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// The parts of a URL in which providers put API keys, as they are written.
#[non_exhaustive]
pub struct UrlParts<'a> {
    /// The user and password, with any `:` between them.
    pub credentials: &'a str,
    /// The path.
    pub path: &'a str,
    /// What follows the `?`.
    pub query: &'a str,
}

impl<'a> UrlParts<'a> {
    /// Text without a scheme is some piece of a URL, so its first segment counts as path too.
    pub fn of(url: &'a str) -> Self {
        let (authority, target) = match url.split_once("://") {
            Some((_, rest)) => rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len())),
            None => url.split_at(url.find('@').map_or(0, |at| at + 1)),
        };
        let credentials = authority.rsplit_once('@').map_or("", |(credentials, _)| credentials);
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Self { credentials, path, query }
    }
}

/// Replaces known secrets with `[redacted]`, and known folders with a short name.
///
/// A secret is also found when it is percent-encoded, JSON-escaped or inside base64, which is how
/// servers tend to echo one.
///
/// ```
/// let mut redactor = errors_core::Redactor::new();
/// redactor.add_secret("s3cret/key");
/// assert_eq!(redactor.scrub("GET /?key=s3cret%2Fkey"), "GET /?key=[redacted]");
/// ```
#[derive(Clone, Default)]
pub struct Redactor {
    spellings: Vec<String>,
    /// The spellings of short credentials, which count only as whole words.
    words: Vec<String>,
    /// Longest first, so that a project inside the home folder is shown as the project.
    folders: Vec<(String, String)>,
}

impl Redactor {
    /// A shorter value is too likely to occur by chance, and scrubbing it would garble results.
    #[doc(hidden)]
    pub const SHORTEST_SECRET: usize = 8;

    /// A redactor that knows no secret.
    pub fn new() -> Self {
        Self::default()
    }

    /// Scrubs `secret` from now on, unless it has fewer than eight characters.
    pub fn add_secret(&mut self, secret: &str) {
        if secret.chars().count() < Self::SHORTEST_SECRET {
            return;
        }
        for spelling in spellings(secret) {
            if !self.spellings.contains(&spelling) {
                self.spellings.push(spelling);
            }
        }
    }

    /// Scrubs `credential` from now on, at any length. One of fewer than eight characters is left
    /// where it is only a part of a longer word.
    pub fn add_credential(&mut self, credential: &str) {
        self.add_secret(credential);
        if (1..Self::SHORTEST_SECRET).contains(&credential.chars().count()) {
            self.words.extend(escaped(credential));
            self.words.extend([STANDARD_NO_PAD, URL_SAFE_NO_PAD].map(|it| it.encode(credential)));
        }
    }

    /// Whether it knows no secret, so that [`Self::scrub`] changes nothing.
    #[doc(hidden)]
    pub fn knows_no_secret(&self) -> bool {
        self.spellings.is_empty() && self.words.is_empty()
    }

    /// The same without its short credentials, which bytes that are not text hold by chance.
    #[doc(hidden)]
    pub fn without_short_credentials(&self) -> Cow<'_, Self> {
        match self.words.is_empty() {
            true => Cow::Borrowed(self),
            false => Cow::Owned(Self { words: Vec::new(), ..self.clone() }),
        }
    }

    /// Treats the credentials, path segments and query values of `url` as secrets, because
    /// providers put API keys in all three.
    pub fn add_url(&mut self, url: &str) {
        let UrlParts { credentials, path, query } = UrlParts::of(url);
        let values = query.split('&').map(|pair| pair.split_once('=').map_or(pair, |(_, v)| v));
        for part in credentials.split(':').chain(path.split('/')).chain(values) {
            self.add_secret(part);
            self.add_secret(&percent_decode_str(part).decode_utf8_lossy());
        }
    }

    /// Shows paths under `folder` with `prefix` in its place: `""` for a project, `"user:"` for
    /// the user's tools.
    pub fn add_folder(&mut self, folder: &Path, prefix: &str) {
        // Every absolute path is under the root, and so is every URL's.
        if folder.is_absolute() && folder.parent().is_some() {
            let folder = folder.to_string_lossy().trim_end_matches(MAIN_SEPARATOR).to_owned();
            self.folders.push((folder, prefix.to_owned()));
            self.folders.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
        }
    }

    /// `text` without secrets. Paths are left alone, as suits a log or a tool's result.
    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let places = |spelling: &String| {
            let starts = memchr::memmem::find_iter(text.as_bytes(), spelling);
            Vec::from_iter(starts.map(|start| start..start + spelling.len()))
        };
        let words = self.words.iter().flat_map(places).filter(|place| is_word(text, place));
        let mut found = Vec::from_iter(self.spellings.iter().flat_map(places).chain(words));
        if found.is_empty() {
            return Cow::Borrowed(text);
        }
        // Secrets can overlap. Replacing one at a time would leave a piece of the other.
        found.sort_by_key(|range| range.start);
        let mut scrubbed = String::with_capacity(text.len());
        let mut done = 0;
        for range in found {
            if range.start >= done {
                scrubbed.push_str(&text[done..range.start]);
                scrubbed.push_str(REDACTED);
            }
            done = done.max(range.end);
        }
        scrubbed.push_str(&text[done..]);
        Cow::Owned(scrubbed)
    }

    /// Scrubs secrets from every string, number and key of `value`.
    pub fn scrub_json(&self, value: &mut Value) {
        if !self.knows_no_secret() {
            rewrite(value, &|text| self.scrub(text));
        }
    }

    /// Scrubs secrets from everything in `error` that an agent sees, and shortens known folders.
    /// Its message, hint, cause and problems become one line each, whatever text they quote.
    pub fn scrub_error(&self, error: &mut ToolChainError) {
        let clean: &Rewrite = &|text| self.shorten_folders(self.scrub(text));
        let error = &mut **error;
        let at = &mut error.failed_at;

        let mut texts = vec![&mut error.message, &mut error.hint];
        texts.extend(at.config_path.as_mut());
        texts.extend(error.cause.as_mut().map(|cause| &mut cause.message));
        for problem in &mut at.validation_errors {
            rewrite(&mut problem.value, clean);
            texts.extend([&mut problem.field, &mut problem.error]);
            texts.extend(problem.set_at.as_mut());
        }
        for text in texts {
            rewrite_text(text, clean);
            // Second, because an escaped secret might not be recognised.
            rewrite_text(text, &crate::printable);
        }

        rewrite_map(&mut error.details, clean);
        rewrite_map(&mut at.metadata, clean);
        if let Some(next) = &mut error.next {
            rewrite(&mut next.arguments, clean);
        }
    }

    fn shorten_folders<'a>(&self, mut text: Cow<'a, str>) -> Cow<'a, str> {
        for (folder, prefix) in &self.folders {
            if text.contains(folder.as_str()) {
                let itself = if prefix.is_empty() { "." } else { prefix };
                let inside = format!("{folder}{MAIN_SEPARATOR}");
                text = Cow::Owned(text.replace(&inside, prefix).replace(folder, itself));
            }
        }
        text
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}

/// Whether no letter or digit touches `place`, other than the end of an escape such as `%3D`.
fn is_word(text: &str, place: &Range<usize>) -> bool {
    let (before, after) = (&text[..place.start], &text[place.end..]);
    let follows_escape = matches!(
        before.as_bytes(),
        [.., b'%', _, _] | [.., b'\\', b'n' | b'r' | b't'] | [.., b'\\', b'u', _, _, _, _]
    );
    (follows_escape || !before.ends_with(char::is_alphanumeric))
        && !after.starts_with(char::is_alphanumeric)
}

/// `secret` as it is, and as a URL or JSON would have it.
fn escaped(secret: &str) -> Vec<String> {
    let percent = utf8_percent_encode(secret, URL_RESERVED).to_string();
    let quoted = Value::from(secret).to_string();
    let escaped = &quoted[1..quoted.len() - 1];
    vec![
        secret.to_owned(),
        percent.replace("%20", "+"),
        percent.replace("%7E", "~"),
        percent,
        escaped.replace('/', r"\/"),
        escaped.to_owned(),
    ]
}

fn spellings(secret: &str) -> Vec<String> {
    let mut all = escaped(secret);
    // Inside a longer base64 text a secret starts at one of three offsets. Keep the characters
    // that its own bits alone decide.
    for offset in 0..3 {
        let shifted = [&[0; 2][..offset], secret.as_bytes()].concat();
        let own = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
        for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            all.push(engine.encode(&shifted)[own.clone()].to_owned());
        }
    }
    all
}

type Rewrite<'f> = dyn for<'a> Fn(&'a str) -> Cow<'a, str> + 'f;

fn rewrite_text(text: &mut String, clean: &Rewrite) {
    if let Cow::Owned(cleaned) = clean(text) {
        *text = cleaned;
    }
}

fn rewrite_map(map: &mut Map<String, Value>, clean: &Rewrite) {
    map.values_mut().for_each(|value| rewrite(value, clean));
    if map.keys().any(|key| clean(key) != key.as_str()) {
        let entries = std::mem::take(map).into_iter();
        *map = entries.map(|(key, value)| (clean(&key).into_owned(), value)).collect();
    }
}

fn rewrite(value: &mut Value, clean: &Rewrite) {
    match value {
        Value::String(text) => rewrite_text(text, clean),
        Value::Number(number) => {
            if let Cow::Owned(cleaned) = clean(&number.to_string()) {
                *value = cleaned.into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, clean)),
        Value::Object(map) => rewrite_map(map, clean),
        Value::Null | Value::Bool(_) => {}
    }
}

#[cfg(test)]
mod tests;
