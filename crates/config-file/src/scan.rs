//! The first pass over a file: builds its outline, and refuses what serde_yaml would accept
//! silently, explain badly or spend too long on.

use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{Event, Options, Parser};
use indexmap::IndexMap;

use crate::outline::{Entry, MERGE_KEY, Node, Place, Shape};
use crate::syntax::{place_of, syntax_mistake, too_deep};
use crate::{Mistake, limits};

/// The outline of `text`, or `None` if it holds no document.
pub(crate) fn scan(text: &str) -> Result<Option<Arc<Node>>, Vec<Mistake>> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    let mut scanner = Scanner { text, ..Scanner::default() };
    let outcome = Parser::new_from_str_with_options(text, options).try_for_each(|event| {
        let (event, span) = event.map_err(|error| Box::new(syntax_mistake(text, &error)))?;
        scanner.take(&event, place_of(&span))
    });
    scanner.mistakes.extend(outcome.err().map(|mistake| *mistake));
    if scanner.mistakes.is_empty() { Ok(scanner.root) } else { Err(scanner.mistakes) }
}

/// An error is a mistake after which nothing more of the file can be read.
type Step = Result<(), Box<Mistake>>;

/// The size of a node once its aliases are expanded.
#[derive(Clone, Copy)]
struct Weight {
    values: usize,
    bytes: usize,
    depth: usize,
}

/// A map or list whose end has not been read.
struct Open {
    node: Node,
    anchor: Option<usize>,
    weight: Weight,
    /// The key that awaits its value.
    key: Option<(String, Place)>,
}

#[derive(Default)]
struct Scanner<'t> {
    text: &'t str,
    open: Vec<Open>,
    anchors: HashMap<usize, (Arc<Node>, Weight)>,
    written_values: usize,
    aliased_values: usize,
    aliased_bytes: usize,
    root: Option<Arc<Node>>,
    mistakes: Vec<Mistake>,
}

impl Scanner<'_> {
    fn take(&mut self, event: &Event<'_>, place: Place) -> Step {
        if let Some(tag) = event.tag().filter(|tag| tag.is_custom()) {
            let problem = format!("the tag `{}` has no meaning here", tag.original());
            self.mistakes.push(Mistake::at(place, problem).help("quote text that starts with `!`"));
        }
        let anchor = event.anchor_id();
        match event {
            Event::DocumentStart { .. } if self.root.is_some() => Err(Box::new(
                Mistake::at(place, "a second YAML document starts here")
                    .help("keep one document in a file: remove this `---`, or split the file"),
            )),
            Event::Scalar { value, .. } => {
                let weight = Weight { values: 1, bytes: value.len(), depth: 0 };
                self.finish(Node { place, shape: Shape::Scalar(value.to_string()) }, anchor, weight)
            }
            Event::SequenceStart { .. } => self.start(place, Shape::List(Vec::new()), anchor),
            Event::MappingStart { .. } => self.start(place, Shape::Map(IndexMap::new()), anchor),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => match self.open.pop() {
                Some(open) => {
                    self.mistakes.extend(self.bare_placeholder(&open.node));
                    self.finish(open.node, open.anchor, open.weight)
                }
                None => Ok(()),
            },
            Event::Alias { anchor_id, .. } => self.repeat(*anchor_id, place),
            _ => Ok(()),
        }
    }

    /// `{city}` without quotes is a map to YAML, and never to the person who typed it.
    fn bare_placeholder(&self, node: &Node) -> Option<Mistake> {
        let Shape::Map(entries) = &node.shape else { return None };
        let written = format!("{{{}}}", entries.keys().next()?);
        let is_key = (self.open.last())
            .is_some_and(|it| matches!(it.node.shape, Shape::Map(_)) && it.key.is_none());
        (!is_key && self.text.get(node.place.start..)?.starts_with(&written)).then(|| {
            Mistake::at(node.place, format!("`{written}` has no quotes, so YAML reads it as a map"))
                .help(format!("write `\"{written}\"`"))
        })
    }

    fn start(&mut self, place: Place, shape: Shape, anchor: Option<usize>) -> Step {
        let weight = Weight { values: 1, bytes: 0, depth: 1 };
        self.check_depth(weight, place)?;
        self.open.push(Open { node: Node { place, shape }, anchor, weight, key: None });
        Ok(())
    }

    fn finish(&mut self, node: Node, anchor: Option<usize>, weight: Weight) -> Step {
        let (place, node) = (node.place, Arc::new(node));
        self.written_values += 1;
        if self.written_values > limits::WRITTEN_VALUES {
            let problem = format!("the file has more than {} values", limits::WRITTEN_VALUES);
            return Err(Box::new(Mistake::at(place, problem)));
        }
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, (Arc::clone(&node), weight));
        }
        self.attach(node, weight, place)
    }

    fn repeat(&mut self, anchor: usize, place: Place) -> Step {
        let Some((node, weight)) = self.anchors.get(&anchor).cloned() else {
            return Err(Box::new(Mistake::at(place, "this alias is inside its own anchor")));
        };
        self.check_depth(weight, place)?;
        self.aliased_values += weight.values;
        self.aliased_bytes += weight.bytes;
        if self.aliased_values > limits::ALIASED_VALUES
            || self.aliased_bytes > limits::ALIASED_BYTES
        {
            let (values, mebibytes) = (limits::ALIASED_VALUES, limits::ALIASED_BYTES >> 20);
            let problem = format!("aliases expand to more than {values} values or {mebibytes} MiB");
            return Err(Box::new(Mistake::at(place, problem)));
        }
        self.attach(node, weight, place)
    }

    fn check_depth(&self, weight: Weight, place: Place) -> Step {
        if self.open.len() + weight.depth > limits::NESTING {
            return Err(Box::new(too_deep(place)));
        }
        Ok(())
    }

    fn attach(&mut self, node: Arc<Node>, weight: Weight, place: Place) -> Step {
        let Some(parent) = self.open.last_mut() else {
            self.root = Some(node);
            return Ok(());
        };
        parent.weight.values += weight.values;
        parent.weight.bytes += weight.bytes;
        parent.weight.depth = parent.weight.depth.max(weight.depth + 1);
        match (&mut parent.node.shape, parent.key.take(), &node.shape) {
            (Shape::List(items), ..) => items.push(node),
            (Shape::Map(entries), Some((name, key)), _) => {
                let entry = Entry { key, value: node };
                self.mistakes.extend(entry_mistake(entries, &name, &entry));
                entries.entry(name).or_insert(entry);
            }
            (_, _, Shape::Scalar(name)) => parent.key = Some((name.clone(), place)),
            _ => {
                let mistake = Mistake::at(place, "a key must be text, not a map or a list");
                return Err(Box::new(mistake.help("quote text that starts with `{` or `[`")));
            }
        }
        Ok(())
    }
}

fn entry_mistake(entries: &IndexMap<String, Entry>, name: &str, entry: &Entry) -> Option<Mistake> {
    if let Some(first) = entries.get(name) {
        let help = format!("it is first set on line {}; keep one of the two", first.key.line);
        return Some(Mistake::at(entry.key, format!("duplicate key `{name}`")).help(help));
    }
    let is_map = |node: &Node| matches!(node.shape, Shape::Map(_));
    (name == MERGE_KEY && !entry.value.merge_sources().all(is_map))
        .then(|| Mistake::at(entry.key, "the merge key `<<` takes a map or a list of maps"))
}
