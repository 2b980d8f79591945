//! Takes typed values out of a config, and collects every problem on the way.

use std::borrow::Cow;
use std::time::Duration;

use config_file::{field_name, pointer_keys};
use errors_core::{ToolChainError, ValidationError};
use serde_json::{Map, Value};

use super::secrets;
use crate::seconds;
use crate::value::as_text;

pub(super) const REQUIRED: &str = "required";
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// What is wrong with the value at a JSON pointer of the config.
pub(super) struct Problem {
    pub(super) at: String,
    pub(super) why: String,
}

pub(super) struct Reader<'c> {
    config: &'c Value,
    pub(super) problems: Vec<Problem>,
}

impl<'c> Reader<'c> {
    pub(super) fn new(config: &'c Value) -> Self {
        Self { config, problems: Vec::new() }
    }

    /// Null counts as absent, which is how a tool takes back what it inherits.
    pub(super) fn get(&self, at: &str) -> Option<&'c Value> {
        // Our own keys need none of the unescaping that makes `Value::pointer` slow.
        let keys = at.as_bytes().split(|byte| *byte == b'/');
        let found = keys.skip(1).try_fold(self.config, |within, key| match within {
            Value::Array(items) => items.get(str::from_utf8(key).ok()?.parse::<usize>().ok()?),
            // A config has so few keys that hashing one takes longer than comparing it with all.
            map => Some(map.as_object()?.iter().find(|it| it.0.as_bytes() == key)?.1),
        });
        found.filter(|value| !value.is_null())
    }

    pub(super) fn refuse(&mut self, at: &str, why: impl Into<String>) {
        self.problems.push(Problem { at: at.to_owned(), why: why.into() });
    }

    pub(super) fn optional<T>(
        &mut self,
        at: &str,
        read: impl FnOnce(&'c Value) -> Result<T, String>,
    ) -> Option<T> {
        read(self.get(at)?).map_err(|why| self.refuse(at, why)).ok()
    }

    pub(super) fn required<T>(
        &mut self,
        at: &str,
        read: impl FnOnce(&'c Value) -> Result<T, String>,
    ) -> Option<T> {
        if self.get(at).is_none() {
            self.refuse(at, REQUIRED);
        }
        self.optional(at, read)
    }
}

/// The engine renames each field to the argument or the line of a file that filled it.
pub(super) fn invalid(config: &Value, problems: Vec<Problem>) -> ToolChainError {
    let problems = problems.into_iter().map(|Problem { at, why }| {
        let is_private = pointer_keys(&at).take(1).any(|key| secrets::KEYS.contains(&&*key));
        let value = config.pointer(&at).filter(|_| !is_private).cloned().unwrap_or_default();
        ValidationError::new(field_name(config, &at), why).with_value(value)
    });
    ToolChainError::invalid_input(problems.collect())
}

pub(super) fn scalar(value: &Value) -> Result<Cow<'_, str>, String> {
    if value.is_array() || value.is_object() {
        return Err("must be text".into());
    }
    Ok(as_text(value))
}

pub(super) fn string(value: &Value) -> Result<&str, String> {
    value.as_str().ok_or_else(|| "must be text".into())
}

pub(super) fn map(value: &Value) -> Result<&Map<String, Value>, String> {
    value.as_object().ok_or_else(|| "must be a map".into())
}

pub(super) fn flag(value: &Value) -> Result<bool, String> {
    as_text(value).to_ascii_lowercase().parse().map_err(|_| "must be `true` or `false`".into())
}

/// One of `words`, in any letter case.
pub(super) fn one_of(value: &Value, words: &[&'static str]) -> Result<&'static str, String> {
    let text = as_text(value);
    let found = words.iter().find(|word| word.eq_ignore_ascii_case(text.trim()));
    found.copied().ok_or_else(|| format!("must be one of `{}`", words.join("`, `")))
}

/// Seconds, or a duration with its unit.
pub(super) fn wait(value: &Value) -> Result<Duration, String> {
    match seconds::read(value)? {
        wait if wait > LONGEST_WAIT => Err("must be at most 24 hours".into()),
        wait => Ok(wait),
    }
}
