//! Looks at JSON without parsing it, since a parsed value takes far more memory than its text.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::iter;
use std::ops::Range;

use serde_json::Number;
use serde_json::value::RawValue;

/// Where each string is, with its quotes.
pub(crate) fn strings(text: &str) -> impl Iterator<Item = Range<usize>> {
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

/// `text` with quotes around each number that parsing would round.
pub(crate) fn with_exact_numbers(text: &str) -> Cow<'_, str> {
    let (mut quoted, mut done, mut start) = (String::new(), 0, 0);
    for string in strings(text).chain(iter::once(text.len()..text.len())) {
        let is_mark = |c: char| !c.is_ascii_digit() && !"+-.eE".contains(c);
        for word in text[start..string.start].split_inclusive(is_mark) {
            let number = word.trim_end_matches(is_mark);
            if is_rounded(number) {
                quoted.extend([&text[done..start], "\"", number, "\""]);
                done = start + number.len();
            }
            start += word.len();
        }
        start = string.end;
    }
    if done == 0 { text.into() } else { (quoted + &text[done..]).into() }
}

fn is_rounded(number: &str) -> bool {
    let is_short = number.len() <= f64::DIGITS as usize && !number.contains(['e', 'E']);
    // A raw value is held to JSON's grammar, and to no range.
    if is_short || serde_json::from_str::<&RawValue>(number).is_err() {
        return false;
    }
    let is_whole = !number.contains(['.', 'e', 'E']);
    match number.parse::<Number>() {
        Ok(parsed) if is_whole => parsed.is_f64(),
        Ok(parsed) => Decimal::of(&parsed.to_string()) != Decimal::of(number),
        Err(_) => true,
    }
}

/// How two numbers compare, to their last digit. `None` unless both are written as in JSON.
pub(crate) fn compare(one: &str, other: &str) -> Option<Ordering> {
    let read = |number: &str| {
        number.parse::<Number>().ok()?;
        let Decimal { digits, point } = Decimal::of(number);
        let sign = if number.starts_with('-') { -1 } else { 1 };
        Some((if digits.is_empty() { 0 } else { sign }, (point, digits)))
    };
    let ((sign, size), (other_sign, other_size)) = (read(one.trim())?, read(other.trim())?);
    let by_size = if sign < 0 { other_size.cmp(&size) } else { size.cmp(&other_size) };
    Some(sign.cmp(&other_sign).then(by_size))
}

/// A number's size, however it is written.
#[derive(PartialEq)]
pub(crate) struct Decimal {
    /// With no zero at either end.
    pub(crate) digits: String,
    /// How many of them stand before the point.
    point: i128,
}

impl Decimal {
    pub(crate) fn of(number: &str) -> Self {
        let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = format!("{whole}{fraction}");
        let digits = all.trim_start_matches(['-', '0']);
        let exponent = i128::from(exponent.parse().unwrap_or(i64::MAX));
        let point = exponent + digits.len() as i128 - fraction.len() as i128;
        let digits = digits.trim_end_matches('0').to_owned();
        Self { point: if digits.is_empty() { 0 } else { point }, digits }
    }
}

#[cfg(test)]
mod tests;
