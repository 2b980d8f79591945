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
