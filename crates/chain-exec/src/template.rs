//! A config with its placeholders found. Text is parsed once, at load, so that no value put into
//! it is ever read as a placeholder.

mod reference;

use std::collections::HashMap;

use config_file::pointer;
use indexmap::IndexMap;
use serde_json::Value;

pub(crate) use self::reference::{Reference, Root};

/// The variables that `${NAME}` can name.
pub(crate) type Environment = HashMap<String, String>;

pub(crate) struct Template {
    /// Its place in the merged config, which is also its place under `config` in its file.
    pub(crate) pointer: String,
    pub(crate) shape: Shape,
}

pub(crate) enum Shape {
    /// A number, a boolean or null.
    Fixed(Value),
    Text(Vec<Piece>),
    List(Vec<Template>),
    Map(IndexMap<String, Template>),
}

pub(crate) enum Piece {
    Literal(String),
    Argument(String),
    /// The value of an environment variable.
    Variable(String),
    /// The name of an environment variable that has no value and no default.
    Unset(String),
    /// Only in a tool with steps.
    Reference(Box<Reference>),
}

/// What placeholders can refer to.
pub(crate) struct Scope<'a> {
    pub(crate) is_declared: &'a dyn Fn(&str) -> bool,
    pub(crate) environment: &'a Environment,
    pub(crate) has_steps: bool,
}

impl Template {
    pub(crate) fn compile(value: &Value, at: String, scope: &Scope<'_>) -> Self {
        let child = |key: &str, value| Self::compile(value, pointer(&at, key), scope);
        let shape = match value {
            Value::String(text) => Shape::Text(scope.parse(text)),
            Value::Array(items) => Shape::List(
                items.iter().enumerate().map(|(i, item)| child(&i.to_string(), item)).collect(),
            ),
            Value::Object(map) => {
                Shape::Map(map.iter().map(|(key, it)| (key.clone(), child(key, it))).collect())
            }
            _ => Shape::Fixed(value.clone()),
        };
        Self { pointer: at, shape }
    }

    /// Every piece of text in or under this template, with the pointer of its string.
    pub(crate) fn pieces(&self) -> Vec<(&str, &Piece)> {
        match &self.shape {
            Shape::Fixed(_) => Vec::new(),
            Shape::Text(pieces) => pieces.iter().map(|it| (self.pointer.as_str(), it)).collect(),
            Shape::List(items) => items.iter().flat_map(Self::pieces).collect(),
            Shape::Map(map) => map.values().flat_map(Self::pieces).collect(),
        }
    }

    /// The names of the arguments used in or under this template.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = &str> {
        self.pieces().into_iter().filter_map(|(_, piece)| match piece {
            Piece::Argument(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// The references in or under this template, each with the pointer of its string.
    pub(crate) fn references(&self) -> impl Iterator<Item = (&str, &Reference)> {
        self.pieces().into_iter().filter_map(|(at, piece)| match piece {
            Piece::Reference(reference) => Some((at, &**reference)),
            _ => None,
        })
    }

    /// The value under `key`, if this is a map that has one which is not null.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let Shape::Map(map) = &self.shape else { return None };
        map.get(key).filter(|it| !matches!(it.shape, Shape::Fixed(Value::Null)))
    }

    /// The items, if this is a list.
    pub(crate) fn items(&self) -> &[Self] {
        if let Shape::List(items) = &self.shape { items } else { &[] }
    }

    /// The argument's name, if this is a lone placeholder.
    pub(crate) fn lone_argument(&self) -> Option<&str> {
        let Shape::Text(pieces) = &self.shape else { return None };
        let [Piece::Argument(name)] = pieces.as_slice() else { return None };
        Some(name)
    }
}

impl Scope<'_> {
    fn parse(&self, text: &str) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let (piece, after) = self.placeholder(rest).unwrap_or_else(|| {
                let next = rest.match_indices(['{', '$']).map(|(at, _)| at).find(|&at| at > 0);
                let (literal, after) = rest.split_at(next.unwrap_or(rest.len()));
                (Piece::Literal(literal.into()), after)
            });
            match (pieces.last_mut(), piece) {
                (Some(Piece::Literal(last)), Piece::Literal(more)) => last.push_str(&more),
                (_, piece) => pieces.push(piece),
            }
            rest = after;
        }
        pieces
    }

    /// The placeholder or escape that `text` starts with, and what follows it.
    fn placeholder<'t>(&self, text: &'t str) -> Option<(Piece, &'t str)> {
        let declared = |(name, _): &(&str, &str)| (self.is_declared)(name);
        let reference = |name| self.has_steps.then(|| Reference::parse(name)).flatten();
        let is_known = |it: &(&'t str, &'t str)| declared(it) || reference(it.0).is_some();
        if let Some((name, rest)) = enclosed(text, "${{", "}}") {
            return Some((Piece::Literal(format!("${{{name}}}")), rest));
        }
        if let Some((name, rest)) = enclosed(text, "{{", "}}").filter(is_known) {
            return Some((Piece::Literal(format!("{{{name}}}")), rest));
        }
        if let Some((name, rest)) = enclosed(text, "{", "}").filter(declared) {
            return Some((Piece::Argument(name.into()), rest));
        }
        if let Some((name, rest)) = enclosed(text, "{", "}") {
            return Some((Piece::Reference(Box::new(reference(name)?)), rest));
        }
        // In `${steps.quote.price}` the dollar is a currency's, and no variable has such a name.
        let (inside, rest) = enclosed(text, "${", "}")?;
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(n, d)| (n, Some(d)));
        let value = self.environment.get(name).filter(|it| default.is_none() || !it.is_empty());
        let piece = match (value, default) {
            _ if !is_identifier(name) => return None,
            (Some(value), _) => Piece::Variable(value.clone()),
            (None, Some(default)) => Piece::Literal(default.into()),
            (None, None) => Piece::Unset(name.into()),
        };
        Some((piece, rest))
    }
}

/// `pieces` as text, with variables filled in and arguments as they are written.
pub(crate) fn spell(pieces: &[Piece]) -> String {
    let spelt = pieces.iter().map(|piece| match piece {
        Piece::Literal(text) | Piece::Variable(text) => text.clone(),
        Piece::Argument(name) => format!("{{{name}}}"),
        Piece::Unset(_) => String::new(),
        Piece::Reference(reference) => reference.written.clone(),
    });
    spelt.collect()
}

/// What lies between `open`, at the start of `text`, and `close`, if it holds no brace.
fn enclosed<'t>(text: &'t str, open: &str, close: &str) -> Option<(&'t str, &'t str)> {
    let text = text.strip_prefix(open)?;
    let (inside, rest) = text.split_at(text.find(['{', '}'])?);
    Some((inside, rest.strip_prefix(close)?))
}

pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
