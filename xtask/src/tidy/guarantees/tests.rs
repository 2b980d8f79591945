use super::missing;

#[test]
fn a_test_that_was_renamed_is_missed() {
    assert_eq!(missing("a.rs", "`pays_once`, `pays` |", "fn pays_once() {}"), ["pays"]);
    let cell = r#""killed … the send", "killed … signing" |"#;
    assert_eq!(missing("a.ts", cell, "test(`killed ${when} the send`"), ["killed … signing"]);
}
