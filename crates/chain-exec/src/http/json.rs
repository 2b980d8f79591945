//! Looks at JSON without parsing it, since a parsed value takes far more memory than its text.

use std::iter;
use std::ops::Range;

/// Where each string is, with its quotes.
pub(super) fn strings(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut bytes = text.bytes().enumerate();
    iter::from_fn(move || {
        let (start, _) = bytes.find(|(_, byte)| *byte == b'"')?;
        loop {
            match bytes.next()? {
                (end, b'"') => return Some(start..end + 1),
                (_, b'\\') => _ = bytes.next(),
                _ => {}
            }
        }
    })
}

/// How many values the JSON in `text` has at any depth, counted without parsing it. A map counts as
/// four, for the room that its table takes.
pub fn values(text: &str) -> usize {
    // Each of these marks comes before a value, except in an empty list or map.
    let weight = |byte| match byte {
        b',' | b'[' => 1,
        b'{' => 4,
        _ => 0,
    };
    let marks = |part: &str| part.bytes().map(weight).sum::<usize>();
    1 + marks(text) - strings(text).map(|string| marks(&text[string])).sum::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_in_a_string_is_not_a_value() {
        for (text, count) in [("1", 1), (r#"{"a":[1,2],"b":"é,\",[{"}"#, 8), (r#"["\\",","]"#, 3)]
        {
            assert_eq!(values(text), count, "{text}");
        }
    }
}
