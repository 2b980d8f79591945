//! JSON objects whose values stay exactly as the seller wrote them.

use std::{collections::BTreeMap, fmt};

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::{Value, value::RawValue};

use crate::quoting::quoted;

/// One level of an object: each key once, with the JSON text of its value.
///
/// Parsers disagree on which of two equal keys wins, so an object that has them is refused, and
/// what is judged here is what the seller reads in our echo. Values are not parsed until they are
/// asked for, so numbers of any size and nesting of any depth are echoed unchanged.
#[derive(Debug, Clone, Default)]
pub(crate) struct Object(BTreeMap<String, String>);

/// Why some text is not an [`Object`]. It completes a sentence about that text.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("is not base64")]
    NotBase64,
    #[error("is not a JSON object")]
    NotAnObject,
    #[error("has the key {} twice", quoted(.0))]
    Duplicate(String),
}

impl Object {
    pub(crate) fn parse(json: impl AsRef<[u8]>) -> Result<Self, Flaw> {
        let json = String::from_utf8_lossy(json.as_ref());
        let mut parser = serde_json::Deserializer::from_str(&json);
        let members = parser.deserialize_map(Members).map_err(|_| Flaw::NotAnObject)?;
        parser.end().map_err(|_| Flaw::NotAnObject)?;

        let mut object = Self::default();
        for (key, value) in members {
            if object.0.contains_key(&key) {
                return Err(Flaw::Duplicate(key));
            }
            object.0.insert(key, value.get().to_owned());
        }
        Ok(object)
    }

    /// The JSON text at `key`. Sellers write `null` for what they leave out, so that is `None` too.
    pub(crate) fn raw(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|json| *json != "null")
    }

    /// Each key with the JSON text of its value.
    pub(crate) fn members(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, json)| (key.as_str(), json.as_str()))
    }

    /// The object that `keys` lead to.
    pub(crate) fn within(&self, keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(self.clone(), |it, key| Self::parse(it.raw(key)?).ok())
    }

    /// The string at `key`, if it is one.
    pub(crate) fn text(&self, key: &str) -> Option<String> {
        serde_json::from_str(self.raw(key)?).ok()
    }

    /// The string at `key`, or the JSON text of whatever else is there.
    pub(crate) fn shown(&self, key: &str) -> Option<String> {
        self.text(key).or_else(|| self.raw(key).map(str::to_owned))
    }

    /// The JSON text of each item at `key`, if it is an array.
    pub(crate) fn items(&self, key: &str) -> Option<Vec<&str>> {
        let items: Vec<&RawValue> = serde_json::from_str(self.raw(key)?).ok()?;
        Some(items.into_iter().map(RawValue::get).collect())
    }

    /// Sets `key` to a value that displays as JSON.
    pub(crate) fn with(mut self, key: &str, json: impl fmt::Display) -> Self {
        self.0.insert(key.to_owned(), json.to_string());
        self
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members = self.0.iter().map(|(key, json)| format!("{}:{json}", Value::from(&**key)));
        write!(f, "{{{}}}", members.collect::<Vec<_>>().join(","))
    }
}

/// Collects every member, where a map would drop the repeats.
struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
