//! Lengths of time in a manifest, where a bare number means seconds.

use std::time::Duration;

use config_file::parse_duration;
use serde_json::Value;

use crate::value::as_text;

/// Reads `10`, `0.5`, `"10"` or `2m`, or says briefly why not.
pub(crate) fn read(value: &Value) -> Result<Duration, String> {
    let text = as_text(value);
    let text = text.trim();
    let unit = if text.ends_with(|c: char| c.is_ascii_digit()) { "s" } else { "" };
    match parse_duration(&format!("{text}{unit}")) {
        Ok(Duration::ZERO) => Err("must be more than zero".to_owned()),
        outcome => outcome.map_err(|error| error.to_string()),
    }
}
