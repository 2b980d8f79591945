//! Fills a config's placeholders.

use serde_json::Value;

use super::arguments::Arguments;
use crate::Landing;
use crate::load::chain::Chain;
use crate::template::{Piece, Shape, Template, spell};

/// A value that could not be filled in.
pub(super) enum Gap<'c> {
    /// The primitive would not take this argument where it lands.
    Argument {
        name: &'c str,
        why: String,
    },
    /// The primitive would not take an environment value at this pointer.
    Variable {
        pointer: &'c str,
        why: String,
    },
    Unset {
        pointer: &'c str,
        name: &'c str,
    },
}

/// The config, without the values that needed an absent or refused argument or that left a gap.
pub(super) fn render<'c>(chain: &'c Chain, arguments: &Arguments) -> (Value, Vec<Gap<'c>>) {
    let mut renderer = Renderer { chain, arguments, gaps: Vec::new() };
    (renderer.value(&chain.config).unwrap_or_default(), renderer.gaps)
}

/// Whether `template` gives no value for these arguments.
pub(super) fn is_left_out(template: &Template, arguments: &Arguments) -> bool {
    match template.lone_argument() {
        Some(name) => arguments.get(name).is_none(),
        None => {
            matches!(template.shape, Shape::Text(_))
                && template.arguments().any(|name| arguments.is_refused(name))
        }
    }
}

struct Renderer<'c, 'a> {
    chain: &'c Chain,
    arguments: &'a Arguments,
    gaps: Vec<Gap<'c>>,
}

impl<'c> Renderer<'c, '_> {
    fn value(&mut self, template: &'c Template) -> Option<Value> {
        match &template.shape {
            Shape::Fixed(value) => Some(value.clone()),
            // Each step is filled in when it is reached. Only a file's own schema looks at them sooner.
            Shape::List(_)
                if template.pointer == "/steps"
                    && self.chain.plan.is_some()
                    && !self.has_own_schema() =>
            {
                let unset =
                    template.pieces().into_iter().filter_map(|(pointer, piece)| match piece {
                        Piece::Unset(name) => Some(Gap::Unset { pointer, name }),
                        _ => None,
                    });
                self.gaps.extend(unset);
                Some(Value::Array(Vec::new()))
            }
            Shape::List(items) => Some(items.iter().filter_map(|item| self.value(item)).collect()),
            Shape::Map(map) => {
                Some(map.iter().filter_map(|(key, it)| Some((&**key, self.value(it)?))).collect())
            }
            Shape::Text(_) if is_left_out(template, self.arguments) => None,
            Shape::Text(pieces) => match pieces.as_slice() {
                [piece] => self.piece(piece, &template.pointer, None),
                pieces => self.text(pieces, &template.pointer),
            },
        }
    }

    fn has_own_schema(&self) -> bool {
        self.chain.config_schemas().any(|(link, _)| link.is_some())
    }

    fn text(&mut self, pieces: &'c [Piece], pointer: &'c str) -> Option<Value> {
        let (mut text, mut whole) = (String::new(), true);
        let (written, mut done) = (spell(pieces), 0);
        for piece in pieces {
            done += spell(std::slice::from_ref(piece)).len();
            match self.piece(piece, pointer, Some((&text, &written[done..]))) {
                Some(part) => text.push_str(&crate::value::as_text(&part)),
                None => whole = false,
            }
        }
        whole.then(|| text.into())
    }

    /// `around` is the text before and after it, or `None` for a piece that stands alone.
    fn piece(
        &mut self,
        piece: &'c Piece,
        pointer: &'c str,
        around: Option<(&str, &str)>,
    ) -> Option<Value> {
        let encode = |value: &Value, is_argument| {
            let (alone, (before, after)) = (around.is_none(), around.unwrap_or_default());
            let config = &self.chain.config;
            let landing = Landing { pointer, before, after, alone, is_argument, value, config };
            self.chain.primitive().encode(&landing)
        };
        let filled = match piece {
            Piece::Literal(text) => Ok(text.as_str().into()),
            // Among other text, an absent argument is empty.
            Piece::Argument(name) => encode(self.arguments.get(name).unwrap_or(&"".into()), true)
                .map_err(|why| Gap::Argument { name, why }),
            Piece::Variable(value) => {
                encode(&value.as_str().into(), false).map_err(|why| Gap::Variable { pointer, why })
            }
            Piece::Unset(name) => Err(Gap::Unset { pointer, name }),
            // It is filled in when its step is reached.
            Piece::Reference(reference) => Ok(reference.written.as_str().into()),
        };
        filled.map_err(|gap| self.gaps.push(gap)).ok()
    }
}
