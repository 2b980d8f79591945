//! Building arguments, and asserting on what comes back.

use std::fmt::Display;

use serde_json::{Value, json};

/// The arguments of `x402_pay`.
pub fn payment(amount: &str, recipient: impl Display, key: &str) -> Value {
    json!({"amount": amount, "recipient": recipient.to_string(), "idempotency_key": key})
}

/// Shorthands on JSON values. Each fails the test, showing the value, where it does not fit.
pub trait Json {
    /// A copy of this object with the fields of `changes` set. A null removes its field.
    fn with(&self, changes: Value) -> Value;

    /// Asserts that every field of `expected` is here, at any depth. There may be more.
    fn assert_has(&self, expected: Value);

    /// This string.
    fn text(&self) -> &str;

    /// This array.
    fn items(&self) -> &[Value];

    /// The string `field` of each object in this array.
    fn each(&self, field: &str) -> Vec<&str>;
}

impl Json for Value {
    fn with(&self, changes: Value) -> Value {
        let mut fields = self.as_object().expect("an object").clone();
        fields.extend(changes.as_object().expect("an object").clone());
        fields.retain(|_, value| !value.is_null());
        fields.into()
    }

    #[track_caller]
    fn assert_has(&self, expected: Value) {
        assert!(has(self, &expected), "expected {expected}\nin {self:#}");
    }

    #[track_caller]
    fn text(&self) -> &str {
        let Some(text) = self.as_str() else { panic!("{self} is not a string") };
        text
    }

    #[track_caller]
    fn items(&self) -> &[Value] {
        let Some(items) = self.as_array() else { panic!("{self} is not an array") };
        items
    }

    #[track_caller]
    fn each(&self, field: &str) -> Vec<&str> {
        self.items().iter().map(|item| item[field].text()).collect()
    }
}

fn has(actual: &Value, expected: &Value) -> bool {
    match expected {
        Value::Object(fields) => {
            fields.iter().all(|(key, value)| actual.get(key).is_some_and(|found| has(found, value)))
        }
        _ => actual == expected,
    }
}
