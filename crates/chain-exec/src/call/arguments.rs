//! Sorts a call's arguments into those that can be used and those that cannot.

use std::collections::HashSet;
use std::io;

use config_file::{Schema, did_you_mean, pointer_keys};
use errors_core::{Redactor, ValidationError, excerpt, printable};
use serde_json::{Map, Value};

use super::NAME_CHARS;
use crate::json;
use crate::limits;
use crate::load::Parameters;

/// The field of a problem with the arguments as a whole.
const ALL: &str = "arguments";

#[derive(Default)]
pub(super) struct Arguments {
    /// The good arguments and the defaults.
    values: Map<String, Value>,
    defaulted: HashSet<String>,
    /// Those that were bad, or required and missing.
    refused: HashSet<String>,
    pub(super) has_unknown: bool,
    pub(super) problems: Vec<ValidationError>,
}

impl Arguments {
    pub(super) fn check(
        given: Value,
        parameters: &Parameters,
        schema: &Schema,
        redactor: &Redactor,
    ) -> Self {
        let mut arguments = Self::default();
        match given {
            Value::Object(given) => arguments.admit(given, parameters, redactor),
            Value::Null => {}
            other => arguments.problems.push(problem(ALL, "must be an object", other, redactor)),
        }
        arguments.normalize(parameters, schema, redactor);
        arguments.add_defaults(parameters);
        arguments.validate(parameters, schema, redactor);
        arguments
    }

    /// Takes those of `names` that are empty and have a default as not given. Says whether any was.
    pub(super) fn leave_out_empty<'a>(
        &mut self,
        names: impl Iterator<Item = &'a str>,
        parameters: &Parameters,
    ) -> bool {
        let has_default =
            |name: &&str| parameters.by_name.get(*name).is_some_and(|it| it.default().is_some());
        let is_empty = |name: &&str| self.values.get(*name).is_some_and(|it| it == "");
        let names = Vec::from_iter(names.filter(has_default).filter(is_empty));
        names.iter().for_each(|name| _ = self.values.shift_remove(*name));
        self.add_defaults(parameters);
        !names.is_empty()
    }

    fn add_defaults(&mut self, parameters: &Parameters) {
        for (name, parameter) in &parameters.by_name {
            if let Some(default) = parameter.default()
                && !self.values.contains_key(name)
                && !self.is_refused(name)
            {
                self.values.insert(name.clone(), default.clone());
                self.defaulted.insert(name.clone());
            }
        }
    }

    /// Hosts change a model's arguments on the way, in ways that the model cannot correct.
    fn normalize(&mut self, parameters: &Parameters, schema: &Schema, redactor: &Redactor) {
        let mut values = Value::Object(std::mem::take(&mut self.values));
        schema.normalize(&mut values, |at| {
            let mut keys = pointer_keys(at);
            let parameter = keys.next().and_then(|name| parameters.by_name.get(&name));
            keys.next().is_some() || parameter.is_some_and(|it| !it.is_required())
        });
        let all = values.as_object().into_iter().flatten();
        let rounded =
            Vec::from_iter(all.filter(|it| has_rounded_number(it.1)).map(|it| it.0.clone()));
        schema.normalize_integers(&mut values);
        if let Value::Object(values) = values {
            self.values = values;
        }
        for name in rounded {
            self.values.shift_remove(&name);
            self.refuse(
                &name,
                "has a number too long to pass on exactly; send it as a string",
                redactor,
            );
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name).filter(|_| !self.is_refused(name))
    }

    /// The good arguments and the defaults.
    pub(super) fn values(&self) -> &Map<String, Value> {
        &self.values
    }

    pub(super) fn is_refused(&self, name: &str) -> bool {
        self.refused.contains(name)
    }

    pub(super) fn is_defaulted(&self, name: &str) -> bool {
        self.defaulted.contains(name)
    }

    pub(super) fn refuse(&mut self, name: &str, why: &str, redactor: &Redactor) {
        let value = self.values.get(name).cloned().unwrap_or_default();
        if self.refused.insert(name.to_owned()) {
            self.problems.push(problem(name, why, value, redactor));
        }
    }

    /// Keeps the arguments that are declared and fit in the size limit.
    fn admit(&mut self, given: Map<String, Value>, parameters: &Parameters, redactor: &Redactor) {
        let mut room = limits::ARGUMENT_BYTES;
        for (name, value) in given {
            let Some(parameter) = parameters.by_name.get(&name) else {
                self.has_unknown = true;
                // Suggestions are costly, and past the limit nobody sees them.
                let known = parameters.by_name.keys().map(String::as_str);
                let help =
                    (self.problems.len() < limits::PROBLEMS).then(|| did_you_mean(&name, known));
                let help = help.flatten().map(|help| format!("; {help}")).unwrap_or_default();
                self.problems.push(problem(
                    &name,
                    &format!("unknown argument{help}"),
                    value,
                    redactor,
                ));
                continue;
            };
            if value.is_null() && !parameter.takes_null() {
                continue;
            }
            let mut left = Room(room);
            if serde_json::to_writer(&mut left, &value).is_ok() {
                room = left.0;
                self.values.insert(name, value);
            } else {
                let mebibytes = limits::ARGUMENT_BYTES >> 20;
                self.refuse(&name, &format!("takes the arguments past {mebibytes} MiB"), redactor);
            }
        }
    }

    fn validate(&mut self, parameters: &Parameters, schema: &Schema, redactor: &Redactor) {
        let values = Value::Object(std::mem::take(&mut self.values));
        let too_large = self.refused.clone();
        for violation in schema.check(&values) {
            let name = pointer_keys(&violation.pointer).next();
            if name.as_ref().is_some_and(|name| too_large.contains(name)) {
                continue;
            }
            let field = if name.is_some() { &violation.field } else { ALL };
            let example = parameters.by_name.get(field).and_then(|it| it.example());
            let example = example.map(|it| format!("for example {it}"));
            let why = with_help(violation.problem, violation.help.or(example));
            self.problems.push(problem(field, &why, violation.value, redactor));
            self.refused.extend(name);
        }
        if let Value::Object(values) = values {
            self.values = values;
        }
    }
}

/// Whether a whole number may have lost digits on its way here. One such as `1e21` has not.
fn has_rounded_number(value: &Value) -> bool {
    match value {
        Value::Number(number) if number.is_f64() => {
            let is_huge = number.as_f64().is_some_and(|it| it.abs() >= 2_f64.powi(53));
            is_huge && json::Decimal::of(&number.to_string()).digits.len() > f64::DIGITS as usize
        }
        Value::Array(items) => items.iter().any(has_rounded_number),
        Value::Object(map) => map.values().any(has_rounded_number),
        _ => false,
    }
}

pub(super) fn with_help(problem: String, help: Option<String>) -> String {
    help.map(|help| format!("{problem}; {help}")).unwrap_or(problem)
}

/// Scrubs before it shortens, since half a secret would no longer be recognised.
pub(super) fn problem(
    field: &str,
    why: &str,
    mut value: Value,
    redactor: &Redactor,
) -> ValidationError {
    redactor.scrub_json(&mut value);
    let field = redactor.scrub(field);
    ValidationError::new(printable(&excerpt(&field, NAME_CHARS)), why).with_value(value)
}

/// Takes this many more bytes, and keeps none.
struct Room(usize);

impl io::Write for Room {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::StorageFull)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
