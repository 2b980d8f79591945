//! From a YAML document to a [`Policy`], or to every mistake in it.

use std::time::Duration;

use config_file::{Document, Mistake, Report, Schema, parse_duration, pointer};
use serde_json::Value;

use crate::contacts::Contacts;
use crate::limit::{Limit, Window};
use crate::{Address, Amount, Assets, Meter, Policy};

pub(crate) fn read(document: &Document, assets: &Assets) -> Result<Policy, Report> {
    let schema = serde_json::from_str(Policy::SCHEMA)
        .ok()
        .and_then(|schema| Schema::compile(&schema).ok())
        .ok_or_else(|| Report::of_file(document.label(), "Bursar's own schema is broken"))?;
    let mut reader = Reader { document, assets, mistakes: document.check(&schema) };

    let defaults = Policy::missing(document.label());
    let fees = reader.fees(defaults.fees);
    let policy = Policy {
        path: defaults.path,
        is_written: true,
        limits: reader.limits(&fees.name),
        fees,
        contacts: reader.contacts(),
        session_ttl: reader.positive_duration("/session_ttl").unwrap_or(defaults.session_ttl),
        duplicate_window: reader.duration("/duplicate_window").unwrap_or(defaults.duplicate_window),
    };
    if reader.mistakes.is_empty() { Ok(policy) } else { Err(document.report(reader.mistakes)) }
}

/// Reads what the schema cannot judge. A method returns `None` for a value that is absent or
/// wrong; a wrong one is also noted, so no default ever stands in for it in a returned policy.
struct Reader<'a> {
    document: &'a Document,
    assets: &'a Assets,
    mistakes: Vec<Mistake>,
}

impl<'a> Reader<'a> {
    fn limits(&mut self, fees_name: &str) -> Vec<Limit> {
        let count = self.get("/limits").and_then(Value::as_array).map_or(0, Vec::len);
        let places: Vec<String> = (0..count).map(|index| format!("/limits/{index}")).collect();

        // Names that the operator chose are claimed first, so a default never takes one.
        let mut taken = vec![fees_name.to_owned()];
        for place in &places {
            let at = pointer(place, "name");
            if let Some(name) = self.get(&at).and_then(Value::as_str) {
                if taken.iter().any(|other| other == name) {
                    self.refuse(&at, "is the name of another limit");
                }
                taken.push(name.to_owned());
            }
        }
        places.iter().filter_map(|place| self.limit(place, &mut taken)).collect()
    }

    fn limit(&mut self, place: &str, taken: &mut Vec<String>) -> Option<Limit> {
        let window = self.window(&pointer(place, "window")).unwrap_or(Window::Payment);
        let max = self.amount(&pointer(place, "max"))?;
        let name = match self.get(&pointer(place, "name")).and_then(Value::as_str) {
            Some(name) => name.to_owned(),
            None => {
                let stem = window.default_name();
                let numbered = (2_usize..).map(|number| format!("{stem}_{number}"));
                let mut names = std::iter::once(stem.to_owned()).chain(numbered);
                names.find(|name| !taken.contains(name)).inspect(|name| taken.push(name.clone()))?
            }
        };
        let line = Some(self.document.line(place));
        Some(Limit { name, meter: max.asset().meter(), max, window, line })
    }

    fn fees(&mut self, default: Limit) -> Limit {
        let max = self.amount("/fees/max").unwrap_or(default.max);
        if max.asset().meter() != Meter::Sol {
            self.refuse("/fees/max", "must be in SOL, which fees and rent are paid in");
        }
        Limit {
            max,
            window: self.window("/fees/window").unwrap_or(default.window),
            line: self.get("/fees").map(|_| self.document.line("/fees")),
            ..default
        }
    }

    fn contacts(&mut self) -> Contacts {
        let mut contacts = Contacts::default();
        for (name, value) in self.get("/contacts").and_then(Value::as_object).into_iter().flatten()
        {
            let at = pointer("/contacts", name);
            let Some(text) = value.as_str() else { continue };
            let problem = match text.parse() {
                Err(error) => {
                    self.refuse(&at, error);
                    continue;
                }
                Ok(_) if name.parse::<Address>().is_ok() => "must be a name, not an address",
                Ok(address) if contacts.insert(name, address) => continue,
                Ok(_) => "is listed twice, since letter case does not tell contacts apart",
            };
            self.mistakes.push(self.document.key_mistake(&at, problem));
        }
        contacts
    }

    fn window(&mut self, at: &str) -> Option<Window> {
        self.positive_duration(at).map(Window::Rolling)
    }

    fn positive_duration(&mut self, at: &str) -> Option<Duration> {
        let duration = self.duration(at)?;
        if duration.as_millis() == 0 {
            self.refuse(at, "must be longer than zero");
        }
        Some(duration)
    }

    fn duration(&mut self, at: &str) -> Option<Duration> {
        parse_duration(&self.text(at)?).map_err(|error| self.refuse(at, error)).ok()
    }

    fn amount(&mut self, at: &str) -> Option<Amount> {
        let amount = crate::amount::parse(&self.text(at)?, self.assets);
        amount.map_err(|error| self.refuse(at, error)).ok()
    }

    /// Any value as text, so that `max: 100` is told what it lacks and not merely its type.
    fn text(&self, at: &str) -> Option<String> {
        self.get(at).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    fn get(&self, at: &str) -> Option<&'a Value> {
        self.document.value().pointer(at)
    }

    fn refuse(&mut self, at: &str, problem: impl ToString) {
        self.mistakes.push(self.document.mistake(at, problem.to_string()));
    }
}

#[cfg(test)]
mod tests;
