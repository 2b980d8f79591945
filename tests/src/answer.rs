//! The object that answers a tool call, and the shape that it must always have.

use std::path::Path;

use serde_json::Value;

use crate::Json;

const CATEGORIES: &[&str] =
    &["input", "permission", "policy", "transaction", "network", "rate_limit", "runtime"];

/// A call's answer, already found to be well formed.
#[derive(Clone, Debug)]
#[must_use = "say whether a result or an error is expected"]
pub struct Answer(Value);

impl Answer {
    /// `private` is a folder whose path an agent must never learn.
    #[track_caller]
    pub(crate) fn check(text: &str, private: &Path) -> Self {
        let Ok(answer) = serde_json::from_str::<Value>(text) else { panic!("not JSON: {text}") };
        assert!(!text.contains(&*private.to_string_lossy()), "an absolute path is in {answer:#}");
        let body = if answer["success"] == true { "result" } else { "error" };
        let mut keys: Vec<_> = answer.as_object().expect("an object").keys().collect();
        keys.sort();
        assert_eq!(keys, [body, "success", "timestamp"], "{answer:#}");
        assert!(answer["timestamp"].as_u64() > Some(1_000_000_000_000), "{answer:#}");
        if let Some(error) = answer.get("error") {
            assert_well_formed(error);
        }
        Self(answer)
    }

    /// Whether it holds a result.
    pub fn is_success(&self) -> bool {
        self.0["success"] == true
    }

    /// The result. Fails the test if the call failed.
    #[track_caller]
    pub fn result(&self) -> Value {
        assert!(self.is_success(), "expected a result: {:#}", self.0);
        self.0["result"].clone()
    }

    /// The error, whatever its code. Fails the test if the call succeeded.
    #[track_caller]
    pub fn failure(&self) -> Value {
        assert!(!self.is_success(), "expected an error: {:#}", self.0);
        self.0["error"].clone()
    }

    /// The error. Fails the test unless the call failed with `code`.
    #[track_caller]
    pub fn error(&self, code: &str) -> Value {
        assert!(self.0["error"]["code"] == code, "expected {code}: {:#}", self.0);
        self.0["error"].clone()
    }

    /// As [`Answer::error`], giving the sorted names of the fields that it finds fault with.
    #[track_caller]
    pub fn faulty_fields(&self, code: &str) -> Vec<String> {
        let error = self.error(code);
        let mut fields = error["failed_at"]["validation_errors"].each("field");
        fields.sort_unstable();
        fields.into_iter().map(str::to_owned).collect()
    }
}

#[track_caller]
pub(crate) fn assert_well_formed(error: &Value) {
    let malformed = malformed_fields(error);
    assert!(malformed.is_empty(), "{malformed:?} malformed in {error:#}");
}

fn malformed_fields(error: &Value) -> Vec<&'static str> {
    let line = |value: &Value| value.as_str().is_some_and(|text| text.lines().count() == 1);
    let among = |value: &Value, names: &[&str]| names.iter().any(|name| value == name);
    let problem =
        |it: &Value| line(&it["field"]) && line(&it["error"]) && it.get("value").is_some();
    let cause = |it: &Value| it.is_null() || (line(&it["code"]) && line(&it["message"]));
    let next = |it: &Value| line(&it["tool"]) && it["arguments"].is_object();
    let (at, chain) = (&error["failed_at"], error["chain"].as_array());
    let checks = [
        ("code", line(&error["code"])),
        ("message", line(&error["message"])),
        ("details", error["details"].is_object()),
        ("retryable", error["retryable"].is_boolean()),
        ("category", among(&error["category"], CATEGORIES)),
        ("effect", among(&error["effect"], &["none", "unknown", "applied"])),
        ("hint", line(&error["hint"])),
        ("next", error.get("next").is_none_or(next)),
        ("chain", chain.is_some_and(|links| links.iter().all(line))),
        (
            "validation_errors",
            at["validation_errors"].as_array().is_some_and(|all| all.iter().all(problem)),
        ),
        ("cause", error.get("cause").is_some_and(cause)),
        ("request_id", error["request_id"].as_str().is_some_and(|id| id.starts_with("req_"))),
    ];
    // A tool that does not exist has no link and no file.
    let placed = error["code"] == "TOOL_NOT_FOUND"
        || (chain.is_some_and(|links| links.contains(&at["tool_id"]))
            && at["config_path"].as_str().is_some_and(|path| Path::new(path).is_relative()));
    let checks =
        checks.into_iter().chain([("failed_at", placed), ("advice", advice_agrees(error))]);
    checks.filter(|(_, holds)| !holds).map(|(field, _)| field).collect()
}

/// Whether `retryable`, `hint`, `next` and `retry_after` say the same.
fn advice_agrees(error: &Value) -> bool {
    let (hint, is_retryable) =
        (error["hint"].as_str().unwrap_or_default(), error["retryable"] == true);
    let says_repeat = hint.contains("Repeat the same call") || hint.contains("s, then repeat");
    let has_next = error.get("next").is_some();
    let pause = error["details"]["retry_after"].as_u64();
    pause.is_none_or(|it| {
        is_retryable && hint.contains(&format!("Wait {it} s")) && !hint.contains("moment")
    }) && (!says_repeat || (is_retryable && !has_next))
        && (!has_next || hint.contains("`next`"))
}
