//! Says why text is not YAML, by its likeliest cause and not in a parser's words.

use granit_parser::{ErrorKind, ScanError, Span};

use crate::outline::Place;
use crate::{Mistake, limits};

pub(crate) fn too_deep(place: Place) -> Mistake {
    Mistake::at(place, format!("nested more than {} levels deep", limits::NESTING))
}

pub(crate) fn place_of(span: &Span) -> Place {
    let bytes = span.byte_range().unwrap_or_default();
    Place::new(span.start.line(), span.start.col() + 1, bytes.start, bytes.end)
}

pub(crate) fn syntax_mistake(text: &str, error: &ScanError) -> Mistake {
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
    let mut near = lines(text).skip((place.line as usize).saturating_sub(1)).take(1 + lookahead);
    let tab = near.find_map(|(start, line)| {
        let indentation = line.len() - line.trim_start_matches([' ', '\t', '-']).len();
        line.find('\t').filter(|&tab| tab < indentation).map(|tab| start + tab)
    });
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
    let is_fence = |(_, line): &(usize, &str)| line.starts_with("```") || line.starts_with("~~~");
    let (at, _) = lines(text).take(place.line as usize).find(is_fence)?;
    let mistake =
        Mistake::at(Place::of_offset(text, at), "this is a Markdown code fence, not YAML");
    Some(mistake.help("keep only the lines between the fences"))
}

/// Text copied from a web page has no-break spaces, which YAML reads as letters. The parser
/// stumbles on that line or the next.
fn no_break_space(text: &str, place: Place) -> Option<Mistake> {
    let so_far = lines(text).take(place.line as usize);
    let at = so_far.skip((place.line as usize).saturating_sub(2)).find_map(|(start, line)| {
        let (before, _) = line.split_once('\u{a0}')?;
        let is_layout = before.ends_with(':') || before.trim_matches([' ', '-']).is_empty();
        is_layout.then_some(start + before.len())
    })?;
    let mistake = Mistake::at(Place::of_offset(text, at), "this is a no-break space (U+00A0)");
    Some(mistake.help("replace it with an ordinary space"))
}

/// Each line, with the offset at which it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |next, line| {
        let start = *next;
        *next += line.len();
        Some((start, line))
    })
}
