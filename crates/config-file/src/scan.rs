//! The first pass over a file: builds its outline, and refuses what serde_yaml would accept
//! silently, explain badly or spend too long on.

use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Options, Parser, ScanError, Span};
use indexmap::IndexMap;

use crate::outline::{Entry, MERGE_KEY, Node, Place, Shape};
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

fn too_deep(place: Place) -> Mistake {
    Mistake::at(place, format!("nested more than {} levels deep", limits::NESTING))
}

fn place_of(span: &Span) -> Place {
    let bytes = span.byte_range().unwrap_or_default();
    Place::new(span.start.line(), span.start.col() + 1, bytes.start, bytes.end)
}

fn syntax_mistake(text: &str, error: &ScanError) -> Mistake {
    let place = place_of(&Span::empty(*error.marker()));
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => too_deep(place),
        ErrorKind::UnknownAnchor => Mistake::at(place, "this alias names no anchor")
            .help("define it above with `&name`, or quote text that starts with `*`"),
        ErrorKind::MissingAnchorOrAliasName => Mistake::at(place, "an anchor's name is missing")
            .help("quote text that starts with `*` or `&`"),
        ErrorKind::TabInPlainScalar => unreadable(text, place, &error.info(), 1),
        kind => {
            let mistake = unreadable(text, place, &error.info(), 0);
            let line = text.lines().nth((place.line as usize).saturating_sub(1));
            match missing_quotes(kind, line.unwrap_or_default()) {
                Some(help) if mistake.help_text().is_none() => mistake.help(help),
                _ => mistake,
            }
        }
    }
}

/// The likely cure, where text that holds YAML's own punctuation was left without quotes.
fn missing_quotes(kind: &ErrorKind, line: &str) -> Option<&'static str> {
    match kind {
        ErrorKind::MappingValueNotAllowed => {
            Some("quote text that contains `: `, and check that keys of one map line up")
        }
        ErrorKind::ExpectedFlowMappingSeparator | ErrorKind::ExpectedFlowSequenceSeparator
            if line.contains("${") =>
        {
            Some("between brackets or braces, quote text that contains `{`")
        }
        _ => None,
    }
}

/// A parser's complaint, unless a tab in the indentation of its line, or of the `lookahead` lines
/// after it, is the plainer cause.
pub(crate) fn unreadable(text: &str, place: Place, complaint: &str, lookahead: usize) -> Mistake {
    let mut offset = 0;
    let lines = text.split_inclusive('\n').map(|line| {
        offset += line.len();
        (offset - line.len(), line)
    });
    let tab = lines.skip((place.line as usize).saturating_sub(1)).take(1 + lookahead).find_map(
        |(start, line)| {
            let indentation = line.len() - line.trim_start_matches([' ', '\t', '-']).len();
            line.find('\t').filter(|&tab| tab < indentation).map(|tab| start + tab)
        },
    );
    match tab {
        Some(tab) => Mistake::at(Place::of_offset(text, tab), "a tab is used as indentation")
            .help("indent with spaces"),
        None => code_fence(text, place)
            .or_else(|| no_break_space(text, place))
            .unwrap_or_else(|| Mistake::at(place, format!("not valid YAML: {complaint}"))),
    }
}

/// Text copied from a chat or a README brings its fence along. One that is indented may be part of
/// a description.
fn code_fence(text: &str, place: Place) -> Option<Mistake> {
    let mut offset = 0;
    let at = text.split_inclusive('\n').take(place.line as usize).find_map(|line| {
        offset += line.len();
        (line.starts_with("```") || line.starts_with("~~~")).then(|| offset - line.len())
    })?;
    let mistake =
        Mistake::at(Place::of_offset(text, at), "this is a Markdown code fence, not YAML");
    Some(mistake.help("keep only the lines between the fences"))
}

/// Text copied from a web page has no-break spaces, which YAML reads as letters. The parser
/// stumbles on that line or the next.
fn no_break_space(text: &str, place: Place) -> Option<Mistake> {
    let mut offset = 0;
    let lines = text.split_inclusive('\n').take(place.line as usize).map(|line| {
        offset += line.len();
        (offset - line.len(), line)
    });
    let at = lines.skip((place.line as usize).saturating_sub(2)).find_map(|(start, line)| {
        let (before, _) = line.split_once('\u{a0}')?;
        let is_layout = before.ends_with(':') || before.trim_matches([' ', '-']).is_empty();
        is_layout.then_some(start + before.len())
    })?;
    let mistake = Mistake::at(Place::of_offset(text, at), "this is a no-break space (U+00A0)");
    Some(mistake.help("replace it with an ordinary space"))
}
