use super::*;

#[test]
fn a_file_may_leave_a_key_out_or_fill_it_with_a_placeholder() {
    let mut schema = json!({
        "required": ["count"],
        "additionalProperties": false,
        "properties": {"count": {"description": "How many.", "type": "integer"}},
    });
    as_written(&mut schema);

    let either = json!([{"type": "integer"}, {"type": "string", "pattern": r"\{.+\}"}]);
    let expected = json!({
        "additionalProperties": false,
        "properties": {"count": {"description": "How many.", "anyOf": either}},
    });
    assert_eq!(schema, expected);
}
