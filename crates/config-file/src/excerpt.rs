//! A line of a file, and the carets that go under it.

use errors_core::printable;

use crate::outline::Place;

/// How many characters are shown on each side of the start of a mistake.
const REACH: usize = 100;

pub(crate) struct Excerpt {
    pub(crate) line: String,
    pub(crate) carets: String,
}

impl Excerpt {
    pub(crate) fn of(text: &str, place: Place) -> Option<Self> {
        let (before, after) = text.split_at_checked(place.start)?;
        let in_line = |character: &char| !matches!(character, '\n' | '\r');
        let before: Vec<char> = before.chars().rev().take_while(in_line).take(REACH).collect();
        let before = shown(&before.into_iter().rev().collect::<String>());
        let after: String = after.chars().take_while(in_line).take(REACH).collect();
        let marked = after.get(..place.end.saturating_sub(place.start)).unwrap_or(&after);
        let carets = "^".repeat(shown(marked).chars().count().max(1));
        Some(Self {
            carets: " ".repeat(before.chars().count()) + &carets,
            line: before + &shown(&after),
        })
    }
}

fn shown(text: &str) -> String {
    printable(text).to_string()
}
