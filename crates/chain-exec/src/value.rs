//! The loose readings of a JSON value that manifests rely on.

use std::borrow::Cow;

use serde_json::Value;

/// A string as it is, and anything else as JSON.
pub(crate) fn as_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

/// The items of a list, or else the value alone.
pub(crate) fn spread(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
