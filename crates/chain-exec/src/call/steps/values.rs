//! Filling in a step's placeholders. What goes in is never read as a placeholder itself.

use std::borrow::Cow;
use std::cmp::Ordering;

use errors_core::{Result, excerpt};
use serde_json::{Map, Value};

use super::failure::unfit;
use crate::json::compare;
use crate::plan::COMPARISONS;
use crate::template::{Piece, Reference, Root, Shape, Template};
use crate::value::as_plain_text;

#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    pub(super) arguments: &'a Map<String, Value>,
    /// By the id of each step that has finished.
    pub(super) outputs: &'a Map<String, Value>,
    /// With its index.
    pub(super) item: Option<(usize, &'a Value)>,
}

impl Values<'_> {
    /// `None` for a lone placeholder that is absent and may be. To go on without a step's output
    /// could pay a part of an amount, or drop a limit.
    pub(super) fn strictly(&self, template: &Template) -> Result<Option<Value>> {
        // An output is stored without its secrets, and what stands for one must not be sent in its place.
        let has_secret =
            |it| self.find(it).is_some_and(|it| as_plain_text(&it).contains(errors_core::REDACTED));
        if let Some((_, reference)) = template.references().find(|(_, it)| has_secret(it)) {
            let problem = format!("`{}` has a secret in it, which is not kept", reference.written);
            return Err(unfit("SECRET_VALUE", problem));
        }
        let mut missing = None;
        let value = self.fill(template, &mut missing);
        missing.map_or(Ok(value), |written| {
            Err(unfit("MISSING_VALUE", format!("there is no value for `{written}`")))
        })
    }

    pub(super) fn holds(&self, condition: &Template) -> Result<bool> {
        let Shape::Map(tests) = &condition.shape else {
            return Ok(is_true(&self.strictly(condition)?.unwrap_or_default()));
        };
        let text = |key: &str| -> Result<Option<String>> {
            let value = tests.get(key).map(|it| self.strictly(it)).transpose()?;
            Ok(value.map(|it| as_plain_text(&it.unwrap_or_default()).trim().to_owned()))
        };
        let value = text("value")?.unwrap_or_default();
        for test in COMPARISONS {
            let Some(other) = text(test)? else { continue };
            let order = compare(&value, &other);
            let is_equal = order.map_or(value == other, Ordering::is_eq);
            let is_met = match (test, order) {
                ("equals", _) => is_equal,
                ("not_equals", _) => !is_equal,
                ("at_most", Some(order)) => order.is_le(),
                (_, Some(order)) => order.is_ge(),
                (_, None) => {
                    let [value, other] = [&value, &other]
                        .map(|it| errors_core::printable(&excerpt(it, 64)).into_owned());
                    let problem =
                        format!("`{test}` compares numbers, and has `{value}` and `{other}`");
                    return Err(unfit("NOT_A_NUMBER", problem));
                }
            };
            if !is_met {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn fill<'t>(&self, template: &'t Template, missing: &mut Option<&'t str>) -> Option<Value> {
        match &template.shape {
            Shape::Fixed(value) => Some(value.clone()),
            Shape::List(items) => {
                Some(items.iter().filter_map(|it| self.fill(it, missing)).collect())
            }
            Shape::Map(map) => Some(
                map.iter()
                    .filter_map(|(key, it)| Some((&**key, self.fill(it, missing)?)))
                    .collect(),
            ),
            Shape::Text(pieces) if let [only] = &pieces[..] => {
                self.piece(only, missing).map(Cow::into_owned)
            }
            Shape::Text(pieces) => {
                let parts = pieces.iter().filter_map(|it| self.piece(it, missing));
                Some(String::from_iter(parts.map(|it| as_plain_text(&it).into_owned())).into())
            }
        }
    }

    fn piece<'t>(&self, piece: &'t Piece, missing: &mut Option<&'t str>) -> Option<Cow<'_, Value>> {
        match piece {
            Piece::Literal(text) | Piece::Variable(text) => Some(Cow::Owned(text.as_str().into())),
            Piece::Argument(name) => self.arguments.get(name).map(Cow::Borrowed),
            // The call has been refused before any step.
            Piece::Unset(_) => None,
            Piece::Reference(reference) => {
                let found = self.find(reference);
                if found.is_none() && !reference.is_optional {
                    missing.get_or_insert(&reference.written);
                }
                found
            }
        }
    }

    fn find(&self, reference: &Reference) -> Option<Cow<'_, Value>> {
        match &reference.root {
            Root::Step(id) => reference.find(self.outputs.get(id)?),
            Root::Item => reference.find(self.item?.1),
            Root::Index => Some(Cow::Owned(self.item?.0.into())),
        }
    }
}

/// A run's `result`, with nothing in place of what is absent.
pub(super) fn fill_result(
    template: &Template,
    arguments: &Map<String, Value>,
    mut outputs: Map<String, Value>,
) -> Value {
    let filled = if let Shape::Text(pieces) = &template.shape
        && let [Piece::Reference(only)] = &pieces[..]
        && let Root::Step(id) = &only.root
    {
        // It may be megabytes, and nothing needs it after this.
        outputs.swap_remove(id).and_then(|output| only.take(output))
    } else {
        Values { arguments, outputs: &outputs, item: None }.fill(template, &mut None)
    };
    filled.unwrap_or_default()
}

fn is_true(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
        other => {
            let text = as_plain_text(other).trim().to_ascii_lowercase();
            !matches!(&*text, "" | "false" | "no" | "null")
                && compare(&text, "0") != Some(Ordering::Equal)
        }
    }
}
