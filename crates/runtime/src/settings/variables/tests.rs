use super::*;

#[test]
fn expands_in_one_pass() {
    let variables = [("A", "a"), ("EMPTY", ""), ("NESTED", "${A}")];
    let environment = variables.map(|(name, value)| (name.into(), value.into())).into();
    for (text, expected) in [
        ("$A {A} ${A}/${A}", Ok("$A {A} a/a")),
        ("${A:-x} ${B:-http://x} ${EMPTY:-y} ${EMPTY}.", Ok("a http://x y .")),
        ("${NESTED}", Ok("${A}")),
        ("${B}", Err(ExpandError::Unset)),
        ("${A", Err(ExpandError::Malformed)),
        ("${A-x}", Err(ExpandError::Malformed)),
        ("${B:-${A}}", Err(ExpandError::Malformed)),
    ] {
        assert_eq!(expand(text, &environment), expected.map(str::to_owned), "{text}");
    }
}
