//! Who is told of events, and how their addresses stay out of sight.

use std::collections::BTreeSet;

use errors_core::Redactor;
use ledger::Topic;
use policy::Amount;
use serde_json::Value;
use url::Url;
use webhooks::{Format, Secret};

use super::variables::is_one_variable;
use crate::trust::digest;

/// `webhooks`, and the keys that only they use.
#[derive(Default)]
pub struct Hooks {
    /// Empty if the file has an error, so that a guess never changes what is queued.
    pub receivers: Vec<Hook>,
    pub(crate) console_url: Option<Url>,
    /// At most one for each asset.
    pub(crate) low_balance: Vec<Amount>,
    pub(super) secrets: Vec<String>,
}

/// One entry of `webhooks`.
pub struct Hook {
    /// What logs and commands call it: `webhooks[0]`.
    pub label: String,
    /// What the ledger calls it. It follows the URL as written, so it is the same in a process that
    /// lacks the variable, and after the variable has changed.
    pub name: String,
    pub(crate) topics: BTreeSet<Topic>,
    pub format: Format,
    /// `None` in a process that lacks one of its variables. That queues events, and sends none.
    pub target: Option<(Url, Option<Secret>)>,
}

impl Hooks {
    pub(super) fn teach(&self, redactor: &mut Redactor) {
        self.secrets.iter().for_each(|secret| redactor.add_secret(secret));
    }

    /// Not a plain word such as `services`, which would then be cut from every tool's result.
    pub(super) fn note_url(&mut self, url: &Url) {
        let is_word =
            |part: &str| part.len() < 16 && part.bytes().all(|it| it.is_ascii_lowercase());
        let query = url.query().unwrap_or_default().split(['&', '=']);
        let parts = url.path().split('/').chain(query).chain([url.username()]);
        let parts = parts.filter(|part| !is_word(part)).chain(url.password());
        self.secrets.extend(parts.map(str::to_owned));
        if url.path() != "/" {
            self.secrets.push(url.to_string());
        }
    }
}

/// `text`, a config that says `config`, with only the origin of each webhook's URL. A digest stands
/// for the rest, so that a change still shows.
pub fn with_urls_hidden(text: &str, config: &Value) -> String {
    let mut urls = Vec::from_iter(written(config, "url"));
    urls.sort_by_key(|url| std::cmp::Reverse(url.len()));
    urls.into_iter().fold(text.to_owned(), |text, url| match stand_in(url) {
        Some(shown) => text.replace(url, &shown),
        None => text,
    })
}

/// Whether `config` has a webhook's secret, or a URL that would have to be shown whole.
pub(super) fn spells_out_secret(config: &Value) -> bool {
    let is_shown = |url: &str| match url.contains("${") {
        true => url.contains(":-"),
        false => stand_in(url).is_none(),
    };
    written(config, "secret").any(|it| !is_one_variable(it)) || written(config, "url").any(is_shown)
}

/// `None` if to replace `url` could hide something else from the operator: if it has a character
/// that can end a YAML value or name a variable, or could be the start of another host's URL.
fn stand_in(url: &str) -> Option<String> {
    let is_inert = url.chars().all(|c| c.is_ascii_alphanumeric() || "/_.~%?=&+-:@".contains(c));
    let parsed = Url::parse(url).ok().filter(|_| is_inert)?;
    if parsed.path() == "/" && parsed.query().is_none() {
        return (!url.contains('@')).then(|| url.to_owned());
    }
    Some(format!("{}/[hidden {:.12}]", parsed.origin().ascii_serialization(), digest(url)))
}

fn written<'a>(config: &'a Value, key: &'a str) -> impl Iterator<Item = &'a str> {
    config["webhooks"].as_array().into_iter().flatten().filter_map(move |it| it[key].as_str())
}

#[cfg(test)]
mod tests;
