use super::inert;

#[test]
fn no_text_becomes_a_formula_or_an_escape() {
    let cases = [
        ("=1+1", "'=1+1"),
        ("  @SUM(A1)", "'  @SUM(A1)"),
        ("\u{a0}-2", "'\u{a0}-2"),
        ("＝1", "'＝1"),
        ("\t=1", "\\t=1"),
        ("\r+1", "\\r+1"),
        ("a;=1; \"+2", "a;'=1;' \"+2"),
        ("\u{1b}[2J", "\\u{1b}[2J"),
        ("a-b = café, 4.02", "a-b = café, 4.02"),
    ];
    for (text, cell) in cases {
        assert_eq!(inert(text), cell);
    }
}
