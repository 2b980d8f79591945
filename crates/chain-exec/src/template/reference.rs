//! A placeholder for what an earlier step gave, or for the item of a `for_each`.

use std::borrow::Cow;

use serde_json::Value;

use crate::json::with_exact_numbers;

pub(crate) struct Reference {
    /// With its braces.
    pub(crate) written: String,
    pub(crate) root: Root,
    path: Vec<String>,
    /// It ends in `?`, and is left out if there is no such value.
    pub(crate) is_optional: bool,
}

pub(crate) enum Root {
    Step(String),
    Item,
    Index,
}

impl Reference {
    /// `inside` is what stands between the braces, such as `steps.quote.body.prices[0]`.
    pub(super) fn parse(inside: &str) -> Option<Self> {
        let name = inside.strip_suffix('?').unwrap_or(inside);
        let mut keys = name.split(['.', '[']).map(|key| key.trim_end_matches(']').to_owned());
        let root = match keys.next()?.as_str() {
            "steps" => Root::Step(keys.next()?),
            "item" => Root::Item,
            "index" => Root::Index,
            _ => return None,
        };
        let (written, is_optional) = (format!("{{{inside}}}"), name != inside);
        Some(Self { written, root, path: keys.collect(), is_optional })
    }

    /// What it names inside the value of its root. Null is as good as nothing.
    pub(crate) fn find<'a>(&self, root: &'a Value) -> Option<Cow<'a, Value>> {
        follow(root, &self.path).filter(|found| !found.is_null())
    }

    /// The same without a copy, for the last use of `root`.
    pub(crate) fn take(&self, mut root: Value) -> Option<Value> {
        let mut path = &self.path[..];
        while let (Value::Object(members), [key, rest @ ..]) = (&mut root, path) {
            (root, path) = (members.swap_remove(key)?, rest);
        }
        if path.is_empty() { Some(root) } else { follow(&root, path).map(Cow::into_owned) }
    }
}

fn follow<'a>(value: &'a Value, path: &[String]) -> Option<Cow<'a, Value>> {
    let Some((key, rest)) = path.split_first() else { return Some(Cow::Borrowed(value)) };
    match value {
        Value::Object(map) => follow(map.get(key)?, rest),
        Value::Array(items) => follow(items.get(key.parse::<usize>().ok()?)?, rest),
        // Programs and MCP servers give their JSON as text.
        Value::String(text) => {
            let parsed: Value = serde_json::from_str(&with_exact_numbers(text)).ok()?;
            let found = follow(Some(&parsed).filter(|it| !it.is_string())?, path)?;
            Some(Cow::Owned(found.into_owned()))
        }
        _ => None,
    }
}
