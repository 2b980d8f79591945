//! The part of JSON Schema that every MCP client accepts.

use serde_json::{Map, Value, json};

/// `schema` without what real clients break on: combinators at the root, `$ref`, lists of types
/// and `true`. Calls are still checked against the whole of it.
pub(crate) fn client_schema(schema: &Value) -> Map<String, Value> {
    let mut simplifier = Simplifier { root: schema, open_refs: Vec::new(), refs_left: 256 };
    let kept = ["type", "properties", "required", "additionalProperties"].into_iter();
    let kept = kept.filter_map(|keyword| Some((keyword.to_owned(), schema.get(keyword)?.clone())));
    simplifier.simplify(&kept.collect())
}

struct Simplifier<'a> {
    root: &'a Value,
    open_refs: Vec<String>,
    /// References that refer to references can multiply without being recursive.
    refs_left: usize,
}

impl Simplifier<'_> {
    const DEEPEST_REF: usize = 8;

    fn simplify(&mut self, schema: &Value) -> Map<String, Value> {
        let Some(keywords) = schema.as_object() else {
            return Map::from_iter((schema == false).then(|| ("not".into(), json!({}))));
        };
        let mut simple = keywords.get("$ref").and_then(|it| self.inline(it)).unwrap_or_default();
        for (keyword, value) in keywords {
            let value = match (keyword.as_str(), value) {
                ("$ref" | "$defs" | "definitions", _) => continue,
                ("type", Value::Array(types)) => {
                    simple.extend([without_null(types)]);
                    continue;
                }
                ("additionalProperties" | "unevaluatedProperties", Value::Bool(true)) => continue,
                ("additionalProperties" | "unevaluatedProperties", Value::Bool(false)) => {
                    false.into()
                }
                ("properties" | "patternProperties" | "dependentSchemas", Value::Object(map)) => {
                    map.iter().map(|(name, it)| (name.as_str(), self.simplify(it))).collect()
                }
                ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(list)) => {
                    list.iter().map(|it| self.simplify(it)).collect()
                }
                (
                    "items"
                    | "additionalProperties"
                    | "unevaluatedProperties"
                    | "unevaluatedItems"
                    | "propertyNames"
                    | "contains"
                    | "not"
                    | "if"
                    | "then"
                    | "else",
                    _,
                ) => self.simplify(value).into(),
                _ => value.clone(),
            };
            simple.insert(keyword.clone(), value);
        }
        simple
    }

    fn inline(&mut self, reference: &Value) -> Option<Map<String, Value>> {
        let pointer = reference.as_str()?.strip_prefix('#')?;
        let target = self.root.pointer(pointer)?;
        if self.open_refs.len() == Self::DEEPEST_REF
            || self.open_refs.iter().any(|it| it == pointer)
        {
            return None;
        }
        self.refs_left = self.refs_left.checked_sub(1)?;
        self.open_refs.push(pointer.to_owned());
        let inlined = self.simplify(target);
        self.open_refs.pop();
        Some(inlined)
    }
}

fn without_null(types: &[Value]) -> (String, Value) {
    match types.iter().filter(|name| *name != "null").collect::<Vec<_>>().as_slice() {
        [] => ("type".into(), "null".into()),
        [only] => ("type".into(), (*only).clone()),
        several => ("anyOf".into(), several.iter().map(|name| json!({"type": name})).collect()),
    }
}
