//! Foreign text, as people read it in a terminal or a log.

use std::borrow::Cow;

/// `text` with every character that could move a cursor, start a line or reorder what is shown
/// replaced by its escape, so that it stays text in a terminal or a log.
pub fn printable(text: &str) -> Cow<'_, str> {
    fn is_active(c: char) -> bool {
        // After the control characters: line and paragraph separators, and bidirectional controls.
        c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    }

    if !text.contains(is_active) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

/// At most `max_chars` characters of `text`, followed by `…` if there were more.
///
/// Scrub first and cut second: half a secret is no longer recognised.
pub fn excerpt(text: &str, max_chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max_chars) {
        Some((cut, _)) => Cow::Owned(format!("{}…", &text[..cut])),
        None => Cow::Borrowed(text),
    }
}

#[cfg(test)]
mod tests;
