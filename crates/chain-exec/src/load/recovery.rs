//! What a tool does about failure: its `retry`, `circuit_breaker` and `fallback`.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use config_file::{Document, Mistake, pointer};
use errors_core::ErrorCode;
use resilience::{Breaker, Retry};
use serde::Deserialize;
use serde_json::Value;

use super::Manifest;
use crate::seconds;
use crate::value::{as_text, spread};

const MOST_ATTEMPTS: u32 = 20;
/// In one file, the first wins.
pub(super) const RETRY_PLACES: [&str; 2] = ["/config/retry", "/retry"];
pub(super) const RETRY_KEYS: [&str; 3] = ["max_attempts", "backoff_ms", "backoff"];

pub(crate) struct Recovery {
    pub(crate) retry: Retry,
    /// Each tool has its own, for as long as its files stay as they are.
    pub(crate) breaker: Breaker,
    /// The code and message of the last failure that the breaker counted.
    pub(crate) last_outage: Mutex<Option<(ErrorCode, String)>>,
    /// Not inherited: a tool that narrows another must not fall back on something wider.
    pub(crate) fallback: Vec<String>,
}

impl Recovery {
    /// Each setting comes from the nearest link that has it. `links` starts with `tool`.
    pub(super) fn of(tool: &Manifest, links: &[Arc<Manifest>]) -> Self {
        let setting = |places: &[&str], key: &str| {
            let mut all = links.iter().flat_map(|link| places.iter().map(move |at| (link, at)));
            all.find_map(|(link, at)| link.document.value().pointer(&pointer(at, key)))
        };

        let mut retry = Retry::default();
        if let Some(Ok(attempts)) = setting(&RETRY_PLACES, "max_attempts").map(attempts) {
            retry = retry.max_attempts(attempts);
        }
        if let Some(Ok(pauses)) = setting(&RETRY_PLACES, "backoff_ms").map(pauses) {
            retry = retry.backoff(pauses);
        }
        if setting(&RETRY_PLACES, "backoff").is_some_and(|growth| growth != "exponential") {
            retry = retry.without_growth();
        }

        let breaker = |key| setting(&["/circuit_breaker"], key);
        let threshold = breaker("failure_threshold").and_then(|it| count(it, 1).ok());
        let rest = breaker("recovery_timeout").and_then(|it| seconds::read(it).ok());
        Self {
            retry,
            breaker: Breaker::new(
                threshold.unwrap_or(Breaker::FAILURE_THRESHOLD),
                rest.unwrap_or(Breaker::RECOVERY_TIMEOUT),
            ),
            last_outage: Mutex::default(),
            fallback: fallback(&tool.document).into_iter().map(|(_, name)| name).collect(),
        }
    }
}

/// Each fallback's pointer and name. One may be written without a list.
pub(super) fn fallback(document: &Document) -> Vec<(String, String)> {
    match &document.value()["fallback"] {
        Value::String(name) => vec![("/fallback".to_owned(), name.clone())],
        names => (Vec::deserialize(names).unwrap_or_default().into_iter().enumerate())
            .map(|(index, name)| (format!("/fallback/{index}"), name))
            .collect(),
    }
}

/// The mistakes in one file's settings that its schema cannot see.
pub(super) fn check(document: &Document) -> Vec<Mistake> {
    type Rule = fn(&Value) -> Option<String>;
    let retry_rules: [(&str, Rule); 2] =
        [("max_attempts", |it| attempts(it).err()), ("backoff_ms", |it| pauses(it).err())];
    let breaker_rules: [(&str, Rule); 2] = [
        ("failure_threshold", |it| count(it, 1).err()),
        ("recovery_timeout", |it| seconds::read(it).err()),
    ];
    let sections = RETRY_PLACES.map(|at| (at, retry_rules));

    let mut mistakes = Vec::new();
    for (section, rules) in sections.into_iter().chain([("/circuit_breaker", breaker_rules)]) {
        for (key, rule) in rules {
            let at = pointer(section, key);
            let problem = document.value().pointer(&at).and_then(rule);
            mistakes.extend(problem.map(|problem| document.mistake(&at, problem)));
        }
    }
    mistakes
}

/// A whole number, with or without quotes.
fn count(value: &Value, least: u32) -> Result<u32, String> {
    let number = as_text(value).trim().parse();
    let problem = || format!("must be a whole number, at least {least}");
    number.ok().filter(|number| *number >= least).ok_or_else(problem)
}

fn attempts(value: &Value) -> Result<u32, String> {
    let attempts = count(value, 1).ok().filter(|attempts| *attempts <= MOST_ATTEMPTS);
    attempts.ok_or_else(|| format!("must be from 1 to {MOST_ATTEMPTS}; 1 means no retry"))
}

fn pauses(value: &Value) -> Result<Vec<Duration>, String> {
    spread(value).iter().map(|millis| Ok(Duration::from_millis(count(millis, 0)?.into()))).collect()
}
