use super::*;

#[test]
fn a_quoted_value_may_have_escapes_of_either_kind() {
    assert_eq!(
        value(r#""a\u2014\ud83d\ude00 \"b\" \\u0041", c"#),
        ("a—😀 \"b\" \\u0041".to_owned(), ", c")
    );
}
