//! Lengths of time, as people write them.

use std::time::Duration;

use jiff::SpanRelativeTo;
use jiff::fmt::friendly::SpanParser;

const LONGEST_DAYS: u64 = 3660;

/// Why a text is not a duration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DurationError {
    /// It is not a number and a unit.
    #[error("must be a duration such as `500ms`, `90s`, `15m`, `24h` or `7d`")]
    Unreadable,
    /// It is a bare number.
    #[error("needs a unit, as in `90s`, `15m`, `24h` or `7d`")]
    NoUnit,
    /// It is less than nothing.
    #[error("must not be negative")]
    Negative,
    /// It counts months or years.
    #[error("must be in days, as in `30d`, since months and years vary in length")]
    CalendarUnit,
    /// It is longer than about ten years.
    #[error("must be at most {LONGEST_DAYS} days")]
    TooLong,
}

/// Reads `500ms`, `90 s`, `1.5h`, `1h 30m`, `24 hours`, `2 weeks` and the like. A day is 24 hours.
pub fn parse_duration(text: &str) -> Result<Duration, DurationError> {
    // Letter case does not matter, but for `M`, which is a month to some and a minute to others.
    if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        return Err(DurationError::Unreadable);
    }
    let text = &*text.trim().to_lowercase();
    if text.starts_with('-') {
        return Err(DurationError::Negative);
    }
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || c == '.') {
        return Err(DurationError::NoUnit);
    }
    let span = SpanParser::new().parse_span(text).map_err(|_| why_unreadable(text))?;
    if span.get_months() != 0 || span.get_years() != 0 {
        return Err(DurationError::CalendarUnit);
    }
    let signed = span.to_duration(SpanRelativeTo::days_are_24_hours());
    let signed = signed.map_err(|_| DurationError::TooLong)?;
    let duration = Duration::try_from(signed).map_err(|_| DurationError::Negative)?;
    if duration > Duration::from_secs(LONGEST_DAYS * 24 * 60 * 60) {
        return Err(DurationError::TooLong);
    }
    Ok(duration)
}

/// If the same unit reads well after a small number, the number was at fault.
fn why_unreadable(text: &str) -> DurationError {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    if unit.len() < text.len() && SpanParser::new().parse_span(format!("1{unit}")).is_ok() {
        DurationError::TooLong
    } else {
        DurationError::Unreadable
    }
}
