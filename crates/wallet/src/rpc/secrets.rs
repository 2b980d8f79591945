//! Taking an endpoint's URL out of what its node says.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use errors_core::Redactor;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;
use solana_client::rpc_response::UiTransactionError;
use url::{Position, Url};

/// A shorter part, such as `v2`, is taken out only where it is not inside a longer word.
const SHORTEST_INSIDE_A_WORD: usize = 4;

/// Every part of a URL's credentials, path and query, however short.
pub(super) struct Secrets {
    long: Redactor,
    /// What a [`Redactor`] leaves alone, longest first.
    short: Vec<String>,
}

impl Secrets {
    pub(super) fn of(url: &Url) -> Self {
        let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let (user, password) = (url.username(), url.password().unwrap_or_default());
        let query = url.query().unwrap_or_default().split(['&', '=']);
        let mut parts = Vec::new();
        for part in [user, password].into_iter().chain(url.path().split('/')).chain(query) {
            parts.extend([part.to_owned(), decoded(part), decoded(&part.replace('+', " "))]);
        }
        if !user.is_empty() || !password.is_empty() {
            // As the `Authorization` header has them.
            parts.push(BASE64_STANDARD_NO_PAD.encode(decoded(&format!("{user}:{password}"))));
        }

        let mut long = Redactor::new();
        long.add_url(url.as_str());
        long.add_secret(&url[Position::BeforePath..]);
        parts.iter().for_each(|part| long.add_secret(part));
        parts.retain(|part| (1..Redactor::SHORTEST_SECRET).contains(&part.chars().count()));
        parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
        Self { long, short: parts }
    }

    pub(super) fn scrub(&self, text: &str) -> String {
        let text = self.long.scrub(text);
        let mut scrubbed = String::with_capacity(text.len());
        let mut rest = &*text;
        while let Some(next) = rest.chars().next() {
            let before = &text[..text.len() - rest.len()];
            let found = self.short.iter().find_map(|part| {
                let after = rest.strip_prefix(part.as_str())?;
                let in_word = (before.ends_with(char::is_alphanumeric) && !ends_in_escape(before))
                    || after.starts_with(char::is_alphanumeric);
                (part.len() >= SHORTEST_INSIDE_A_WORD || !in_word).then_some(after)
            });
            if let Some(after) = found {
                scrubbed.push_str("[redacted]");
                rest = after;
            } else {
                scrubbed.push(next);
                rest = &rest[next.len_utf8()..];
            }
        }
        scrubbed
    }

    /// Scrubs the free text of a result: logs, and errors of no known kind. The rest is parsed
    /// and never quoted, and scrubbing could corrupt it.
    pub(super) fn scrub_result(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_result(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    match (name.as_str(), field) {
                        ("logs" | "logMessages", Value::Array(lines)) => {
                            for line in lines {
                                *line = self.scrub(line.as_str().unwrap_or_default()).into();
                            }
                        }
                        ("err", error) if !error.is_null() && !is_known(error) => {
                            let text = error.as_str().map_or_else(|| error.to_string(), Into::into);
                            *error = self.scrub(&text).into();
                        }
                        (_, field) => self.scrub_result(field),
                    }
                }
            }
            _ => {}
        }
    }
}

/// Whether `text` ends like `%3D`, which parts words although it ends in a letter.
fn ends_in_escape(text: &str) -> bool {
    matches!(text.as_bytes(), [.., b'%', high, low] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit())
}

fn is_known(error: &Value) -> bool {
    UiTransactionError::deserialize(error).is_ok()
}
