//! A config before any call, and what a primitive finds wrong with it.

use config_file::{did_you_mean, pointer, pointer_keys};
use serde_json::Value;

use crate::misspelling::misspelling;
use crate::template::{Piece, Shape, Template, spell};

/// A tool's merged config with its placeholders unfilled. Places in it are JSON pointers.
#[derive(Clone, Copy)]
pub struct Draft<'a>(pub(crate) &'a Template);

impl<'a> Draft<'a> {
    /// The config with null for each value that has a placeholder.
    pub fn fixed(self) -> Value {
        match &self.0.shape {
            Shape::Fixed(value) => value.clone(),
            Shape::List(items) => items.iter().map(|it| Self(it).fixed()).collect(),
            Shape::Map(map) => map.iter().map(|(key, it)| (&**key, Self(it).fixed())).collect(),
            Shape::Text(pieces) => match pieces.as_slice() {
                [] => "".into(),
                [Piece::Literal(text)] => text.as_str().into(),
                _ => Value::Null,
            },
        }
    }

    /// Whether any placeholder goes into the value at `at`.
    pub fn varies(self, at: &str) -> bool {
        self.has_arguments(at) || self.has_variables(at)
    }

    /// Whether an argument goes into the value at `at`.
    pub fn has_arguments(self, at: &str) -> bool {
        self.find(at).is_some_and(|it| it.arguments().next().is_some())
    }

    /// Whether an environment variable, set or not, goes into the value at `at`.
    pub fn has_variables(self, at: &str) -> bool {
        let mut pieces = self.find(at).into_iter().flat_map(Template::pieces);
        pieces.any(|(_, piece)| matches!(piece, Piece::Variable(_) | Piece::Unset(_)))
    }

    /// Whether the value at `at` needs an environment variable that is not set.
    pub fn lacks_variable(self, at: &str) -> bool {
        let mut pieces = self.find(at).into_iter().flat_map(Template::pieces);
        pieces.any(|(_, piece)| matches!(piece, Piece::Unset(_)))
    }

    /// The environment's values that go into the value at `at`.
    pub(crate) fn variables(self, at: &str) -> Vec<&'a str> {
        let pieces = self.find(at).into_iter().flat_map(Template::pieces);
        let values = pieces.filter_map(|(_, piece)| match piece {
            Piece::Variable(value) => Some(value.as_str()),
            _ => None,
        });
        values.collect()
    }

    /// Whether one argument supplies the whole of the value at `at`.
    pub fn is_argument(self, at: &str) -> bool {
        self.find(at).is_some_and(|it| it.lone_argument().is_some())
    }

    /// The string at `at`, with its variables filled in and its arguments as they are written.
    pub fn text(self, at: &str) -> Option<String> {
        let Shape::Text(pieces) = &self.find(at)?.shape else { return None };
        Some(spell(pieces))
    }

    /// What comes before the first argument of the string at `at`, if that is known.
    pub(crate) fn text_before_arguments(self, at: &str) -> Option<String> {
        let Shape::Text(pieces) = &self.find(at)?.shape else { return None };
        let first = pieces.iter().position(|it| matches!(it, Piece::Argument(_)))?;
        let before = &pieces[..first];
        (!before.iter().any(|it| matches!(it, Piece::Unset(_)))).then(|| spell(before))
    }

    /// The keys of the map at `at`.
    pub(crate) fn keys(self, at: &str) -> Vec<&'a str> {
        match self.find(at).map(|it| &it.shape) {
            Some(Shape::Map(map)) => map.keys().map(String::as_str).collect(),
            _ => Vec::new(),
        }
    }

    /// An error for each key of the map at `at` that is a slip or two from a `known` one.
    pub fn misspelt_keys(self, at: &str, known: &[&str]) -> Vec<Finding> {
        let others = self.keys(at).into_iter().filter(|key| !known.contains(key));
        let error = |key| {
            let help = misspelling(key, known.iter().copied())?;
            Some(Finding::wrong_key(pointer(at, key)).help(help))
        };
        others.filter_map(error).collect()
    }

    /// An error for each key of the map at `at` that is not a `known` one.
    pub fn unknown_keys(self, at: &str, known: &[&str]) -> Vec<Finding> {
        let others = self.keys(at).into_iter().filter(|key| !known.contains(key));
        let error = |key| {
            let help = did_you_mean(key, known.iter().copied());
            let help = help
                .unwrap_or_else(|| format!("remove it; here there are `{}`", known.join("`, `")));
            Finding::wrong_key(pointer(at, key)).help(help)
        };
        others.map(error).collect()
    }

    /// The template at `at`, or the string whose placeholder will supply what is there.
    fn find(self, at: &str) -> Option<&'a Template> {
        pointer_keys(at).try_fold(self.0, |template, key| match &template.shape {
            Shape::Map(map) => map.get(&key),
            Shape::List(items) => items.get(key.parse::<usize>().ok()?),
            Shape::Text(_) => Some(template),
            Shape::Fixed(_) => None,
        })
    }
}

/// Something wrong with a [`Draft`]. The loader shows it in the file that set the value.
#[derive(Clone, Debug)]
#[must_use]
pub struct Finding {
    pub(crate) at: String,
    pub(crate) problem: String,
    pub(crate) help: Option<String>,
    pub(crate) is_warning: bool,
    pub(crate) in_key: bool,
}

impl Finding {
    /// The value at the JSON pointer `at` keeps the tool from loading.
    pub fn error(at: impl Into<String>, problem: impl Into<String>) -> Self {
        Self {
            at: at.into(),
            problem: problem.into(),
            help: None,
            is_warning: false,
            in_key: false,
        }
    }

    /// The value at `at` is doubtful, but the tool loads.
    pub fn warning(at: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { is_warning: true, ..Self::error(at, problem) }
    }

    /// A warning that nothing reads the key at `at`.
    pub fn ignored_key(at: impl Into<String>) -> Self {
        Self { is_warning: true, ..Self::wrong_key(at) }
    }

    /// Nothing reads the key at `at`, and that keeps the tool from loading.
    pub fn wrong_key(at: impl Into<String>) -> Self {
        Self { in_key: true, ..Self::error(at, "has no effect") }
    }

    /// Says how to put it right.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}
