//! Cutting a schema down to what helps a model. The API still checks the rest.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use crate::source::{items, members, target};

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const MOST_CHOICES: usize = 40;
const MOST_ALTERNATIVES: usize = 4;
/// An object that has more is given whole.
pub(crate) const MOST_PROPERTIES: usize = 64;
/// Past this many, references only repeat themselves.
const MOST_PARTS: usize = 64;

/// A schema with its `$ref` and `allOf` laid under it.
#[derive(Default)]
pub(crate) struct Flat<'a> {
    /// The nearest first.
    parts: Vec<&'a Value>,
}

impl<'a> Flat<'a> {
    /// A reference that cannot be followed allows any value.
    pub(crate) fn of(root: &'a Value, schema: &'a Value) -> Self {
        let (mut parts, mut left, mut seen) = (Vec::new(), vec![schema], HashSet::new());
        while let Some(part) = left.pop().filter(|_| parts.len() < MOST_PARTS) {
            if seen.insert(std::ptr::from_ref(part)) {
                parts.push(part);
                left.extend(items(&part["allOf"]).iter().take(MOST_PARTS).rev());
                left.extend(target(root, part).and_then(Result::ok));
                // One alternative beside null is how an optional value is often written.
                let choices = Vec::from_iter(alternatives(part).take(2));
                left.extend(choices.first().filter(|_| choices.len() == 1));
            }
        }
        Self { parts }
    }

    pub(crate) fn get(&self, keyword: &str) -> &'a Value {
        self.parts.iter().find_map(|it| it.get(keyword)).unwrap_or(&Value::Null)
    }

    /// Without those that only a server sets. `None` if there are too many to list.
    pub(crate) fn properties(&self, root: &'a Value) -> Option<IndexMap<&'a str, &'a Value>> {
        let mut all = IndexMap::new();
        for (name, schema) in self.parts.iter().flat_map(|it| members(&it["properties"])) {
            if Flat::of(root, schema).get("readOnly") != true {
                all.entry(name).or_insert(schema);
            }
            if all.len() > MOST_PROPERTIES {
                return None;
            }
        }
        Some(all)
    }

    /// Fails if a part of it is somewhere that cannot be read.
    pub(crate) fn check_references(&self, root: &Value) -> Result<(), String> {
        self.parts.iter().filter_map(|it| target(root, it)).try_for_each(|it| it.map(drop))
    }

    pub(crate) fn is_nullable(&self) -> bool {
        let mut choices =
            self.parts.iter().flat_map(|it| items(&it["oneOf"]).iter().chain(items(&it["anyOf"])));
        choices.any(|it| it["type"] == "null")
            || self.get("nullable") == true
            || items(self.get("type")).iter().any(|it| it == "null")
    }

    pub(crate) fn requires(&self, name: &str) -> bool {
        self.parts.iter().any(|it| items(&it["required"]).iter().any(|it| it == name))
    }

    pub(crate) fn may_be_list(&self, root: &'a Value) -> bool {
        self.kind() == Some("array")
            || self.alternatives().iter().any(|it| Flat::of(root, it).kind() == Some("array"))
    }

    /// OpenAPI 3.0 says so by the format, and 3.1 by the media type.
    pub(crate) fn is_file(&self) -> bool {
        self.get("format") == "binary"
            || (self.get("contentMediaType").is_string() && self.get("contentEncoding").is_null())
    }

    /// Empty unless it has several.
    pub(crate) fn alternatives(&self) -> Vec<&'a Value> {
        let each = self.parts.iter().map(|it| Vec::from_iter(alternatives(it).take(MOST_PARTS)));
        each.into_iter().find(|it| it.len() > 1).unwrap_or_default()
    }

    /// Its one type apart from null, as it is declared or as its keywords imply.
    pub(crate) fn kind(&self) -> Option<&'static str> {
        let declared = self.get("type");
        let is_declared =
            |name: &&str| declared == name || items(declared).iter().any(|it| it == name);
        match Vec::from_iter(TYPES.into_iter().filter(is_declared))[..] {
            [one] => Some(one),
            [] if self.get("properties").is_object() => Some("object"),
            [] if self.get("items").is_object() => Some("array"),
            [] if self.choices().first().is_some_and(|it| it.is_string()) => Some("string"),
            _ => None,
        }
    }

    fn choices(&self) -> Vec<&'a Value> {
        let listed = items(self.get("enum")).iter().chain([self.get("const")]);
        listed.filter(|it| !it.is_null()).take(MOST_CHOICES + 1).collect()
    }
}

fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    items(&schema["oneOf"]).iter().chain(items(&schema["anyOf"])).filter(|it| it["type"] != "null")
}

/// Writes the schemas of one tool's arguments.
pub(crate) struct Writer<'a> {
    pub(crate) root: &'a Value,
    /// How many more nested schemas may be written.
    pub(crate) room: usize,
}

impl<'a> Writer<'a> {
    /// With what is inside it, down to `depth`.
    pub(crate) fn short(&mut self, schema: &'a Value, depth: usize) -> Map<String, Value> {
        let (flat, mut short) = (Flat::of(self.root, schema), Map::new());
        self.room = self.room.saturating_sub(1);
        let deeper = depth.checked_sub(1).filter(|_| self.room > 0);
        let Some(kind) = flat.kind() else { return self.any_of(&flat.alternatives(), deeper) };
        short.insert("type".to_owned(), kind.into());
        let (choices, is_text) = (flat.choices(), kind == "string");
        let fits = |it: &&Value| if is_text { it.is_string() } else { it.is_number() };
        if (1..=MOST_CHOICES).contains(&choices.len()) && choices.iter().all(fits) {
            short.insert("enum".to_owned(), json!(choices));
        }
        match (kind, deeper) {
            ("integer" | "number", _) => {
                let bounds = ["minimum", "maximum"].map(|it| (it.to_owned(), flat.get(it).clone()));
                short.extend(bounds.into_iter().filter(|it| it.1.is_number()));
            }
            // A list of plain values is no longer than the word `array`.
            ("array", _) if deeper.is_some() || is_plain(self.root, flat.get("items")) => {
                let item = Some(self.short(flat.get("items"), deeper.unwrap_or(0)));
                short.extend(
                    item.filter(|it| !it.is_empty()).map(|it| ("items".to_owned(), it.into())),
                );
            }
            ("object", Some(depth)) if flat.alternatives().is_empty() => {
                let all = flat.properties(self.root).unwrap_or_default();
                let required = Vec::from_iter(all.keys().filter(|it| flat.requires(it)));
                let properties = all.iter().map(|(name, it)| (*name, self.short(it, depth)));
                let keywords =
                    [("properties", properties.collect::<Value>()), ("required", json!(required))];
                let said = keywords.into_iter().filter(|it| it.1 != json!({}) && it.1 != json!([]));
                short.extend(said.map(|(keyword, it)| (keyword.to_owned(), it)));
            }
            _ => {}
        }
        short
    }

    fn any_of(&mut self, alternatives: &[&'a Value], deeper: Option<usize>) -> Map<String, Value> {
        let depth = deeper.filter(|_| alternatives.len() <= MOST_ALTERNATIVES);
        let mut listed = Vec::new();
        for alternative in alternatives {
            let short = match depth {
                Some(depth) => Value::from(self.short(alternative, depth)),
                None => Flat::of(self.root, alternative)
                    .kind()
                    .map_or(json!({}), |it| json!({"type": it})),
            };
            if short == json!({}) {
                return Map::new();
            } else if !listed.contains(&short) {
                listed.push(short);
            }
        }
        match &listed[..] {
            [] => Map::new(),
            [only] => only.as_object().cloned().unwrap_or_default(),
            _ => Map::from_iter([("anyOf".to_owned(), listed.into())]),
        }
    }
}

fn is_plain(root: &Value, schema: &Value) -> bool {
    Flat::of(root, schema).kind().is_some_and(|it| it != "array" && it != "object")
}
