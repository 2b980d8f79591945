use std::collections::HashSet;

use super::*;

#[test]
fn each_code_has_a_name_of_its_own() {
    let names: HashSet<_> = ErrorCode::ALL.iter().map(|it| class_name(it.as_str())).collect();
    assert_eq!(names.len(), ErrorCode::ALL.len());
    for name in ["PolicyViolationError", "NetworkError", "RPCError", "X402TimeoutError"] {
        assert!(names.contains(name), "{name}");
    }
}
