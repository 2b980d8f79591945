use serde_json::json;

use super::*;

#[test]
fn judges_each_dependency() {
    let ours = |name| json!({"name": name, "path": "..", "kind": null});
    let cases = [
        ("ledger", ours("policy"), None),
        ("policy", ours("ledger"), Some("`policy` must not depend on `ledger`")),
        ("payments", ours("sandbox"), Some("`payments` must not depend on `sandbox`")),
        ("payments", json!({"name": "sandbox", "path": "..", "kind": "dev"}), None),
        ("wallet", json!({"name": "solana-sdk"}), None),
        ("ledger", json!({"name": "solana-sdk"}), Some("must not know about Solana")),
        ("policy", json!({"name": "tokio", "kind": "build"}), Some("about tokio")),
        ("wallet", json!({"name": "anyhow"}), Some("about untyped errors")),
        ("bursar", json!({"name": "anyhow"}), None),
        ("stranger", ours("policy"), Some("`stranger` has no rule")),
    ];
    for (name, dependency, expected) in cases {
        let found = check_package(&json!({"name": name, "dependencies": [dependency]}));
        match expected {
            None => assert_eq!(found, [""; 0]),
            Some(text) => assert!(found.len() == 1 && found[0].contains(text), "{found:?}"),
        }
    }
}

#[test]
fn unit_tests_are_in_a_file_called_tests() {
    let is_fine = |item| check_source(&format!("fn f() {{}}\n#[cfg(test)]\n{item}\n")).is_none();
    let items = ["mod tests;", "impl Assets {}", "mod tests {}", "mod slow_tests;"];

    assert_eq!(items.map(is_fine), [true, true, false, false]);
}

#[test]
fn finds_modules_that_import_each_other_through_the_root() {
    let circle = |last: &str| {
        let texts = [("top", "use crate::{A, b::B};"), ("a", "crate::b::f()"), ("b", last)];
        let modules = texts.map(|(name, text)| (name.to_owned(), text.to_owned())).into();
        Vec::from_iter(circles::in_circles("pub use a::{A, Other};", &modules).unwrap()).join(" ")
    };
    assert_eq!(circle("use crate::Other;"), "a b");
    assert_eq!(circle("/// See [`crate::A`]."), "");
}
