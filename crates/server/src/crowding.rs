//! Messages with too many values. Parsed, a value takes over a hundred times the room of its text.

use chain_exec::limits::json_values;

/// The most values in a message. A map counts as four.
const MOST_VALUES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("The message has more than {MOST_VALUES} values")]
pub(crate) struct Crowded;

pub(crate) fn check(message: &[u8]) -> Result<(), Crowded> {
    let is_short = message.len() < MOST_VALUES / 4;
    if is_short || json_values(&String::from_utf8_lossy(message)) <= MOST_VALUES {
        return Ok(());
    }
    Err(Crowded)
}
