//! Where each key and value of a file is written.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::pointer_keys;

/// A stretch of the file. Lines and columns count from 1; `start` and `end` are byte offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Place {
    pub(crate) const TOP: Self = Self { line: 1, column: 1, start: 0, end: 0 };

    /// The place of a byte offset in `text`.
    pub(crate) fn of_offset(text: &str, offset: usize) -> Self {
        let before = text.get(..offset).unwrap_or(text);
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        Self::new(before.split('\n').count(), last_line.chars().count() + 1, offset, offset)
    }

    pub(crate) fn new(line: usize, column: usize, start: usize, end: usize) -> Self {
        let narrow = |number| u32::try_from(number).unwrap_or(u32::MAX);
        Self { line: narrow(line), column: narrow(column), start, end }
    }
}

/// A value in the file. An alias shares the node of its anchor, so an outline is never larger
/// than its file.
#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) place: Place,
    pub(crate) shape: Shape,
}

#[derive(Debug)]
pub(crate) enum Shape {
    Scalar(String),
    List(Vec<Arc<Node>>),
    Map(IndexMap<String, Entry>),
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) key: Place,
    pub(crate) value: Arc<Node>,
}

/// The key whose value is a map, or a list of maps, to take further entries from.
pub(crate) const MERGE_KEY: &str = "<<";

/// The best places to show for a pointer's key and for its value.
pub(crate) struct Found {
    pub(crate) key: Place,
    pub(crate) value: Place,
}

impl Node {
    /// Follows `pointer` as far as it exists.
    pub(crate) fn find(&self, pointer: &str) -> Found {
        let mut node = self;
        let mut key = None;
        for step in pointer_keys(pointer) {
            let next = match &node.shape {
                Shape::Scalar(_) => None,
                Shape::List(items) => {
                    step.parse().ok().and_then(|i: usize| items.get(i)).map(|item| (None, item))
                }
                Shape::Map(_) => node.entry(&step).map(|entry| (Some(entry.key), &entry.value)),
            };
            let Some(next) = next else { break };
            (key, node) = (next.0, next.1);
        }
        let key = key.unwrap_or(node.place);
        // A map, a list or a blank has no text of its own, so its key stands for it.
        let has_text = matches!(node.shape, Shape::Scalar(_)) && node.place.end > node.place.start;
        Found { key, value: if has_text { node.place } else { key } }
    }

    fn entry(&self, key: &str) -> Option<&Entry> {
        let Shape::Map(entries) = &self.shape else { return None };
        entries.get(key).or_else(|| {
            entries.get(MERGE_KEY)?.value.merge_sources().find_map(|source| source.entry(key))
        })
    }

    /// What this node supplies as the value of a merge key, the winning one first.
    pub(crate) fn merge_sources(&self) -> impl Iterator<Item = &Node> {
        let (one, many) = match &self.shape {
            Shape::List(items) => (None, items.as_slice()),
            _ => (Some(self), [].as_slice()),
        };
        one.into_iter().chain(many.iter().map(Arc::as_ref))
    }
}
