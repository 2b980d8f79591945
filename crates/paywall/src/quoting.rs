//! A seller's text inside our messages.

use errors_core::{excerpt, printable};

/// Enough for any chain's addresses and network ids.
pub(crate) const MAX_SHOWN_CHARS: usize = 80;

/// A seller's text, made fit for one line of a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", printable(&excerpt(text, MAX_SHOWN_CHARS)).replace('`', "'"))
}
