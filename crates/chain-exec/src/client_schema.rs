//! The part of JSON Schema that every host and model accepts.

use std::mem::discriminant;

use serde_json::{Map, Value, json};

type Keywords = Map<String, Value>;

/// Those that are passed on as they are.
const PLAIN: [&str; 9] = [
    "default",
    "description",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "pattern",
];
/// Those that a model gains nothing from.
const IDLE: [&str; 9] = [
    "$comment",
    "$defs",
    "$id",
    "$schema",
    "additionalProperties",
    "definitions",
    "examples",
    "title",
    "unevaluatedProperties",
];
/// The longest JSON that is quoted in a description.
const QUOTED_BYTES: usize = 500;
const DEEPEST_REF: usize = 8;

/// `schema` with one type in each place, `items` for each array and `properties` for each object.
/// What cannot be said so is listed as JSON text, and other keywords move into the description.
/// Calls are still checked against the whole schema.
pub(crate) fn client_schema(schema: &Value) -> Keywords {
    let mut simplifier = Simplifier { root: schema, open_refs: Vec::new(), refs_left: 256 };
    let mut listed = Map::from_iter([("type".to_owned(), "object".into())]);
    listed.extend(simplifier.members(&schema["properties"], &schema["required"]));
    listed
}

struct Simplifier<'a> {
    root: &'a Value,
    open_refs: Vec<String>,
    /// References that refer to references can multiply without being recursive.
    refs_left: usize,
}

impl Simplifier<'_> {
    fn simplify(&mut self, schema: &Value) -> Keywords {
        let depth = self.open_refs.len();
        let mut keywords = self.flatten(schema);
        let listed = match alternatives(&mut keywords) {
            Some(alternatives) => self.any_of(&alternatives, &keywords),
            None => self.of_one_type(keywords),
        };
        self.open_refs.truncate(depth);
        listed
    }

    /// The keywords of `schema`, over those of its `$ref` and its `allOf`.
    fn flatten(&mut self, schema: &Value) -> Keywords {
        let mut own = schema.as_object().cloned().unwrap_or_default();
        let mut flat = Map::new();
        let target = own.shift_remove("$ref").and_then(|it| self.target(&it));
        let parts = own.shift_remove("allOf").unwrap_or_default();
        let parts = target.iter().chain(parts.as_array().into_iter().flatten());
        let parts = Vec::from_iter(parts.map(|part| self.flatten(part)));
        for (keyword, value) in parts.into_iter().chain([own]).flatten() {
            match (keyword.as_str(), flat.get_mut(&keyword), value) {
                ("properties", Some(Value::Object(all)), Value::Object(more)) => all.extend(more),
                ("required", Some(Value::Array(all)), Value::Array(more)) => all.extend(more),
                (_, _, value) => _ = flat.insert(keyword, value),
            }
        }
        flat
    }

    /// Of a reference that is not followed, only the type is kept.
    fn target(&mut self, reference: &Value) -> Option<Value> {
        let pointer = reference.as_str()?.strip_prefix('#')?;
        let target = self.root.pointer(pointer)?;
        let is_open = self.open_refs.iter().any(|it| it == pointer);
        if is_open || self.open_refs.len() >= DEEPEST_REF || self.refs_left == 0 {
            return Some(json!({"type": target.get("type")?}));
        }
        self.refs_left -= 1;
        self.open_refs.push(pointer.to_owned());
        Some(target.clone())
    }

    fn any_of(&mut self, alternatives: &[Value], shared: &Keywords) -> Keywords {
        let mut rest = shared.clone();
        let outer = ["description", "default"].map(|it| rest.shift_remove_entry(it));
        let mut listed: Vec<Keywords> = Vec::new();
        for alternative in alternatives {
            let it = self.simplify(&json!({"allOf": [rest, alternative]}));
            // Text that stands for JSON adds nothing beside text of any kind.
            let is_any_text = |it: &Keywords| {
                it.get("type").is_some_and(|it| it == "string")
                    && !["enum", "pattern"].iter().any(|keyword| it.contains_key(*keyword))
            };
            let is_covered = is_any_text(&it) && listed.iter().any(is_any_text);
            if !is_covered && !listed.contains(&it) {
                listed.push(it);
            }
        }
        let mut keywords = match listed.len() {
            0 | 1 => listed.pop().unwrap_or_else(|| self.of_one_type(Map::new())),
            _ => Map::from_iter([("anyOf".to_owned(), json!(listed))]),
        };
        let note = keywords.shift_remove("description");
        keywords.extend(outer.into_iter().flatten());
        note.iter().filter_map(Value::as_str).for_each(|note| add_note(&mut keywords, note));
        keywords
    }

    fn of_one_type(&mut self, mut rest: Keywords) -> Keywords {
        rest.extend(rest.get("const").map(|it| ("enum".to_owned(), json!([it]))));
        rest.shift_remove("const");
        let kind = type_of(&rest);
        let is_open = rest.get("additionalProperties").is_some_and(|it| *it != false)
            || rest.contains_key("patternProperties");
        let has_members =
            rest.get("properties").and_then(Value::as_object).is_some_and(|it| !it.is_empty());
        let has_items =
            rest.get("items").is_some_and(|it| it.as_object().is_some_and(|it| !it.is_empty()));
        let is_text = match kind.as_str() {
            "object" => is_open || !has_members,
            "array" => !has_items || rest.contains_key("prefixItems"),
            _ => false,
        };
        rest.retain(|keyword, value| {
            let says_nothing = keyword == "items" && (*value == true || *value == json!({}));
            keyword != "type" && !says_nothing && !IDLE.contains(&keyword.as_str())
        });

        let mut listed =
            Map::from_iter([("type".to_owned(), json!(if is_text { "string" } else { &kind }))]);
        let mut take = |keyword: &str| rest.shift_remove(keyword).unwrap_or_default();
        match kind.as_str() {
            _ if is_text => {}
            "object" => listed.extend(self.members(&take("properties"), &take("required"))),
            "array" => _ = listed.insert("items".into(), self.simplify(&take("items")).into()),
            "string" => {
                let options = take("enum");
                let words = options.as_array().into_iter().flatten().filter(|it| !it.is_null());
                let words = Vec::from_iter(words.map(crate::value::as_text));
                listed.extend((!words.is_empty()).then(|| ("enum".to_owned(), words.into())));
            }
            _ => {}
        }
        let plain = PLAIN.into_iter().filter(|it| !is_text || *it == "description");
        listed.extend(plain.filter_map(|it| rest.shift_remove_entry(it)));
        if is_text {
            add_note(&mut listed, &format!("A JSON {kind}, as text."));
        }
        let quoted = Value::from(rest).to_string();
        if quoted != "{}" && quoted.len() <= QUOTED_BYTES {
            add_note(&mut listed, &format!("It must fit {quoted}."));
        }
        listed
    }

    fn members(&mut self, properties: &Value, required: &Value) -> Keywords {
        let all = properties.as_object().into_iter().flatten().filter(|it| *it.1 != false);
        let all: Keywords =
            all.map(|(name, it)| (name.clone(), self.simplify(it).into())).collect();
        let required = required.as_array().map_or(&[][..], Vec::as_slice);
        let required = json!(Vec::from_iter(all.keys().filter(|it| required.contains(&json!(it)))));
        let required = (required != json!([])).then(|| ("required".to_owned(), required));
        [("properties".to_owned(), all.into())].into_iter().chain(required).collect()
    }
}

/// Takes out a list of types, an `anyOf` or a `oneOf`, and gives its members but null.
fn alternatives(keywords: &mut Keywords) -> Option<Vec<Value>> {
    let is_list = |name: &&str| keywords.get(*name).is_some_and(Value::is_array);
    let keyword = ["anyOf", "oneOf", "type"].into_iter().find(is_list)?;
    let Value::Array(all) = keywords.shift_remove(keyword)? else { return None };
    let all = all.into_iter().map(|it| if keyword == "type" { json!({"type": it}) } else { it });
    Some(all.filter(|it| it["type"] != "null").collect())
}

/// The declared type, or the one that the other keywords imply, or else text.
fn type_of(keywords: &Keywords) -> String {
    let sample = keywords.get("enum").and_then(|it| it.get(0)).or(keywords.get("default"));
    let options = keywords.get("enum").and_then(Value::as_array).into_iter().flatten();
    let is_mixed = options
        .filter(|it| !it.is_null())
        .any(|it| sample.map(discriminant) != Some(discriminant(it)));
    let implied = match sample {
        _ if is_mixed => "string",
        _ if keywords.contains_key("properties") => "object",
        _ if keywords.contains_key("items") => "array",
        Some(Value::Bool(_)) => "boolean",
        Some(Value::Number(_)) => "number",
        _ => "string",
    };
    keywords
        .get("type")
        .and_then(Value::as_str)
        .filter(|it| *it != "null")
        .unwrap_or(implied)
        .into()
}

fn add_note(keywords: &mut Keywords, note: &str) {
    let earlier = keywords.get("description").and_then(Value::as_str).unwrap_or_default().trim();
    let stop = if earlier.is_empty() || earlier.ends_with(['.', '?', '!']) { "" } else { "." };
    let description = format!("{earlier}{stop} {note}");
    keywords.insert("description".into(), description.trim().into());
}
