use serde_json::json;

use super::*;
use crate::ErrorCode;

#[test]
fn has_a_result_or_an_error_and_never_both() {
    let error = ToolChainError::new(ErrorCode::Timeout, "Too slow");
    let cases = [
        (Ok(json!(null)), json!({"success": true, "result": null, "timestamp": 7})),
        (Err(error.clone()), json!({"success": false, "error": error, "timestamp": 7})),
    ];
    for (outcome, expected) in cases {
        assert_eq!(serde_json::to_value(Envelope::new(outcome.clone(), 7)).unwrap(), expected);
        let read: Envelope = serde_json::from_value(expected).unwrap();
        assert_eq!(read.into_result(), outcome);
    }
}
