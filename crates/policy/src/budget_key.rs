//! The name under which a store keeps one limit's totals.
//!
//! It is JSON: the meter, the window, the scope, and a soft limit's amount. It holds no wording, and
//! its spelling must never change.

use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

const UNITS: [(u64, &str); 5] = [
    (86_400_000, "day"),
    (3_600_000, "hour"),
    (60_000, "minute"),
    (1000, "second"),
    (1, "millisecond"),
];

pub(crate) fn rolling(length: Duration) -> Value {
    json!({"millis": length.as_millis()})
}

pub(crate) fn calendar(period: &str, zone: &str) -> Value {
    json!({"period": period, "zone": zone})
}

/// Reads a list of keys. Ledger format 1 described the window in words, and its audit records are
/// kept for ever.
pub(crate) fn read_all<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let keys = Vec::<String>::deserialize(from)?;
    Ok(keys.into_iter().map(|key| respelt(&key).unwrap_or(key)).collect())
}

fn respelt(key: &str) -> Option<String> {
    let mut parts: Vec<Value> = serde_json::from_str(key).ok()?;
    let window = parts.get_mut(1)?;
    *window = match Vec::from_iter(window.as_str()?.split(' '))[..] {
        ["for", "one", "payment"] => rolling(Duration::ZERO),
        ["in", "total"] => Value::Null,
        ["in", "a", "calendar", period, zone] => calendar(period, zone.trim_matches(['(', ')'])),
        ["in", count, unit] => {
            let (size, _) = UNITS.into_iter().find(|it| it.1 == unit.trim_end_matches('s'))?;
            rolling(Duration::from_millis(count.parse::<u64>().ok()?.checked_mul(size)?))
        }
        _ => return None,
    };
    Some(Value::Array(parts).to_string())
}
