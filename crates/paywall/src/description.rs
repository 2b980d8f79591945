//! What a seller says of its goods. A stranger wrote it, so it is bounded.

use errors_core::{excerpt, printable};
use serde_json::Value;

use crate::object::Object;

const TEXT_CHARS: usize = 500;
const SCHEMA_BYTES: usize = 4096;

/// A seller's own account of what it sells.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Description {
    /// One line, cut to 500 characters.
    pub text: Option<String>,
    /// What a request takes, as a JSON Schema or else as an example, if that has at most 4 KiB.
    pub input_schema: Option<Value>,
}

impl Description {
    /// `message` is a challenge or a catalogue's entry. In version 1, its first `offer` says it all.
    /// `others` may have the text if those do not.
    pub(crate) fn of(message: &Object, offer: &Object, others: &[Object]) -> Self {
        let resource = message.within(&["resource"]).unwrap_or_default();
        let texts = [&resource, message, offer]
            .into_iter()
            .chain(others)
            .filter_map(|it| it.text("description"));
        let text = texts
            .map(|it| printable(&excerpt(it.trim(), TEXT_CHARS)).into_owned())
            .find(|it| !it.is_empty());
        let inputs = [
            message.within(&["extensions", "bazaar", "schema", "properties", "input"]),
            message.within(&["extensions", "bazaar", "info", "input"]),
            offer.within(&["outputSchema", "input"]),
        ];
        let inputs = inputs.into_iter().flatten().map(|it| it.to_string());
        let input_schema =
            inputs.filter(|it| it.len() <= SCHEMA_BYTES).find_map(|it| it.parse().ok());
        Self { text, input_schema }
    }
}
