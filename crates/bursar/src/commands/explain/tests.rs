use super::*;

#[test]
fn finds_a_code_as_people_type_it() {
    for typed in ["CIRCUIT_OPEN", "circuit-open", "[CIRCUIT_OPEN]", "Circuit open"] {
        assert_eq!(find(typed).unwrap(), ErrorCode::CircuitOpen);
    }
    assert!(find("CIRCIUT_OPEN").unwrap_err().to_string().ends_with("mean `CIRCUIT_OPEN`?"));
    assert!(find("zzz").unwrap_err().to_string().ends_with("lists them all"));
}
