//! Reading the values that the schema cannot judge.

use std::time::Duration;

use config_file::{Document, Mistake, SuggestionBudget, did_you_mean, parse_duration};
use errors_core::printable;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Amount, AmountError, Asset, Assets};

/// The longest name that `--agent` and `--as` take.
const NAME_CHARS: usize = 64;

/// A method returns `None` for a value that is absent or wrong. A wrong one is also noted, here or
/// by the schema, so no default ever stands in for it in a policy that is returned.
pub(super) struct Reader<'a> {
    pub(super) document: &'a Document,
    pub(super) assets: &'a Assets,
    pub(super) mistakes: Vec<Mistake>,
    pub(super) suggestions: SuggestionBudget,
}

impl<'a> Reader<'a> {
    pub(super) fn get(&self, at: &str) -> Option<&'a Value> {
        self.document.value().pointer(at)
    }

    pub(super) fn line(&self, at: &str) -> Option<u32> {
        self.get(at).map(|_| self.document.line(at))
    }

    /// The places of a list's entries. One string may stand for a list of itself.
    pub(super) fn entries(&self, at: &str) -> Vec<String> {
        match self.get(at) {
            Some(Value::Array(items)) => (0..items.len()).map(|n| format!("{at}/{n}")).collect(),
            Some(Value::String(_)) => vec![at.to_owned()],
            _ => Vec::new(),
        }
    }

    /// The strings of a list, each with its place.
    pub(super) fn strings(&self, at: &str) -> Vec<(String, &'a str)> {
        let string = |at: String| self.get(&at)?.as_str().map(|text| (at, text.trim()));
        self.entries(at).into_iter().filter_map(string).collect()
    }

    /// The names in a list. One that nobody can go by would be a rule that cannot apply.
    pub(super) fn names(&mut self, at: &str) -> Vec<&'a str> {
        let names = self.strings(at).into_iter().map(|(at, name)| {
            let is_reported = self.get(&at).is_some_and(|written| written == "");
            let fits = (1..=NAME_CHARS).contains(&name.chars().count()) && printable(name) == name;
            if !fits && !is_reported {
                self.refuse(
                    &at,
                    format!("must be a name of 1 to {NAME_CHARS} printable characters"),
                );
            } else if name.contains(',') {
                let mistake = self.document.mistake(&at, format!("`{name}` is one name"));
                self.mistakes.push(mistake.help(format!("write `[{name}]`")));
            }
            name
        });
        names.collect()
    }

    /// One of the words that the schema lists.
    pub(super) fn word<T: DeserializeOwned>(&self, at: &str) -> Option<T> {
        T::deserialize(self.get(at)?).ok()
    }

    /// Any value as text, so that `max: 100` is told what it lacks and not merely its type.
    pub(super) fn text(&self, at: &str) -> Option<String> {
        self.get(at).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    pub(super) fn count(&mut self, at: &str) -> Option<u32> {
        let count = self.text(at)?.trim().parse().ok().filter(|&count| count > 0);
        count.ok_or_else(|| self.refuse(at, "must be a whole number, at least 1")).ok()
    }

    pub(super) fn positive_duration(&mut self, at: &str) -> Option<Duration> {
        let duration = self.duration(at)?;
        if duration.as_millis() == 0 {
            self.refuse(at, "must be longer than zero");
        }
        Some(duration)
    }

    pub(super) fn duration(&mut self, at: &str) -> Option<Duration> {
        let text = self.text(at)?;
        let duration = parse_duration(&text).map_err(|error| {
            let mistake = self.document.mistake(at, error.to_string());
            let positive = text.trim().strip_prefix('-').filter(|it| parse_duration(it).is_ok());
            let help = positive.map(|it| format!("did you mean `{}`?", it.trim()));
            self.mistakes.push(mistake.help_if_any(help));
        });
        duration.ok()
    }

    pub(super) fn amount(&mut self, at: &str) -> Option<Amount> {
        let amount = crate::amount::parse(&self.text(at)?, self.assets);
        let known = self.assets.iter().map(Asset::symbol);
        let amount = amount.map_err(|error| match &error {
            AmountError::UnknownAsset { symbol, .. } => self.refuse_near(at, &error, symbol, known),
            _ => self.refuse(at, error),
        });
        amount.ok()
    }

    pub(super) fn refuse(&mut self, at: &str, problem: impl ToString) {
        self.mistakes.push(self.document.mistake(at, problem.to_string()));
    }

    /// Refuses `written`, and suggests the nearest of `known`.
    pub(super) fn refuse_near<'k>(
        &mut self,
        at: &str,
        problem: impl ToString,
        written: &str,
        known: impl IntoIterator<Item = &'k str>,
    ) {
        let mistake = self.document.mistake(at, problem.to_string());
        self.mistakes.push(mistake.help_if_any(did_you_mean(written, self.suggestions.of(known))));
    }
}
