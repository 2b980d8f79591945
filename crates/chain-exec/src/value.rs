//! The loose readings of a JSON value that manifests rely on.

use std::borrow::Cow;

use serde_json::Value;

/// A string as it is, a large whole number in digits, and anything else as JSON.
pub(crate) fn as_text(value: &Value) -> Cow<'_, str> {
    match (value, value.as_f64()) {
        (Value::String(text), _) => Cow::Borrowed(text),
        (_, Some(number)) if value.is_f64() && number.abs() >= 1e16 => number.to_string().into(),
        _ => value.to_string().into(),
    }
}

/// As [`as_text`], with no exponent in any number, so that `0.000001` can be part of an amount.
pub(crate) fn as_plain_text(value: &Value) -> Cow<'_, str> {
    match value.as_f64().filter(|_| value.is_f64()) {
        Some(number) => number.to_string().into(),
        None => as_text(value),
    }
}

/// The items of a list, or else the value alone.
pub(crate) fn spread(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
