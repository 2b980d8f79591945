//! Reading a value that breaks a schema as what it was certainly meant to be.

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{JsonType, ValidationError};
use serde_json::{Number, Value};

use crate::{Schema, pointer, pointer_keys, wording};

/// Text can hold JSON that has such text in it.
const ROUNDS: usize = 4;

impl Schema {
    /// Corrects `value` wherever it does not fit and only one thing can have been meant: `"5"` for
    /// a number, JSON text for an object, or a word of an `enum` in another letter case.
    ///
    /// A key is removed if it has a null or an empty text that does not fit, and `is_optional` holds
    /// for its pointer.
    pub fn normalize(&self, value: &mut Value, is_optional: impl Fn(&str) -> bool) {
        for _ in 0..ROUNDS {
            if self.accepts(value) {
                return;
            }
            let mut changes = Vec::new();
            self.errors(value).for_each(|error| corrections(&error, &mut changes));
            changes.retain(|(at, meant)| meant.is_some() || is_optional(at));
            if changes.is_empty() {
                return;
            }
            for (at, meant) in changes {
                match (meant, at.rsplit_once('/')) {
                    (Some(meant), _) => _ = value.pointer_mut(&at).map(|place| *place = meant),
                    (None, Some((parent, _))) => {
                        let map = value.pointer_mut(parent).and_then(Value::as_object_mut);
                        map.zip(pointer_keys(&at).last()).map(|(map, key)| map.shift_remove(&key));
                    }
                    (None, None) => {}
                }
            }
        }
    }

    /// Writes `42.0` and `4.2e1` as `42` wherever the schema takes no fraction.
    pub fn normalize_integers(&self, value: &mut Value) {
        let mut whole = std::collections::HashMap::new();
        find_whole(value, &mut Vec::new(), &mut whole);
        if whole.is_empty() {
            return;
        }
        // The schema has references and alternatives, so it is asked about a fraction in each place.
        let mut probe = value.clone();
        whole.keys().for_each(|at| _ = probe.pointer_mut(at).map(|it| *it = 0.5.into()));
        let mut places = Vec::new();
        self.errors(&probe).for_each(|error| without_fractions(&error, &mut places));
        for at in places {
            if let Some((place, number)) = value.pointer_mut(&at).zip(whole.remove(&at)) {
                *place = number.into();
            }
        }
    }
}

/// Adds each pointer with what is meant there. `None` is for a value that means nothing.
fn corrections(error: &ValidationError<'_>, found: &mut Vec<(String, Option<Value>)>) {
    let (at, given) = (error.instance_path().as_str(), error.instance());
    let text = given.as_str().map(str::trim);
    match (error.kind(), text) {
        (Kind::PropertyNames { .. }, _) => {}
        _ if given.is_null() || matches!(text, Some("" | "null")) => found.push((at.into(), None)),
        (Kind::AnyOf { context } | Kind::OneOfNotValid { context }, _) => {
            // Where an alternative has the value's type, the others are not what was meant.
            let fits = |it: &&Vec<_>| wording::wrong_type(it, at).is_none();
            let mut meant = Vec::from_iter(context.iter().filter(fits));
            match meant.len() {
                0 => meant.extend(context),
                1 => {}
                _ if text.is_some() => {}
                _ => return,
            }
            meant.into_iter().flatten().for_each(|error| corrections(error, found));
        }
        (Kind::Type { kind }, Some(text)) => {
            let wanted = wording::types(kind);
            let meant = parsed(text).filter(|meant| wanted.iter().any(|it| is_of(meant, *it)));
            found.extend(meant.map(|it| (at.into(), Some(it))));
        }
        (Kind::Enum { options }, Some(text)) => {
            let options = options.as_array().map_or(&[][..], Vec::as_slice);
            found.extend(only_match(text, options).map(|it| (at.into(), Some(it))));
        }
        (Kind::Constant { expected_value }, Some(text)) => {
            let options = std::slice::from_ref(&**expected_value);
            found.extend(only_match(text, options).map(|it| (at.into(), Some(it))));
        }
        _ => {}
    }
}

/// `text` as JSON, unless it is a number that would lose digits.
fn parsed(text: &str) -> Option<Value> {
    let flag = [true, false].into_iter().find(|it| it.to_string().eq_ignore_ascii_case(text));
    let value = flag.map(Value::from).or_else(|| text.parse().ok())?;
    let digits = Vec::from_iter(
        text.bytes().take_while(|it| !b"eE".contains(it)).filter(u8::is_ascii_digit),
    );
    let is_lost = value == 0.0 && digits.iter().any(|it| *it != b'0');
    (!value.is_f64() || (digits.len() <= f64::DIGITS as usize && !is_lost)).then_some(value)
}

fn is_of(value: &Value, wanted: JsonType) -> bool {
    match wanted {
        JsonType::Array => value.is_array(),
        JsonType::Boolean => value.is_boolean(),
        JsonType::Integer => value.as_f64().is_some_and(|it| it.fract() == 0.0),
        JsonType::Number => value.is_number(),
        JsonType::Object => value.is_object(),
        JsonType::Null | JsonType::String => false,
    }
}

fn only_match(text: &str, options: &[Value]) -> Option<Value> {
    let unquoted = parsed(text);
    let mut matches = options.iter().filter(|option| match option {
        Value::String(word) => word.eq_ignore_ascii_case(text),
        other => unquoted.as_ref() == Some(other),
    });
    matches.next().filter(|_| matches.next().is_none()).cloned()
}

/// The whole numbers that are written as fractions, by pointer.
fn find_whole(value: &Value, keys: &mut Vec<String>, found: &mut impl Extend<(String, Number)>) {
    let mut within = |key: String, inner| {
        keys.push(key);
        find_whole(inner, keys, found);
        keys.pop();
    };
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, it)| within(at.to_string(), it))
        }
        Value::Object(map) => map.iter().for_each(|(key, it)| within(key.clone(), it)),
        Value::Number(number) if number.is_f64() => {
            // The sum turns minus zero into zero. The digits have no exponent, and no `.0`.
            let digits = number.as_f64().map(|it| (it + 0.0).to_string()).unwrap_or_default();
            let whole = digits.parse::<Number>().ok().filter(|it| !it.is_f64());
            found.extend(
                whole.map(|it| (keys.iter().fold(String::new(), |at, key| pointer(&at, key)), it)),
            );
        }
        _ => {}
    }
}

fn without_fractions(error: &ValidationError<'_>, places: &mut Vec<String>) {
    match error.kind() {
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            context.iter().flatten().for_each(|error| without_fractions(error, places));
        }
        Kind::Type { .. } | Kind::Enum { .. } | Kind::Constant { .. } => {
            places.push(error.instance_path().to_string());
        }
        _ => {}
    }
}
