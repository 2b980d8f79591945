use serde_json::json;

use super::*;

#[test]
fn serializes_as_the_documented_object() {
    let error = ToolChainError::new(ErrorCode::PolicyViolation, "Over the limit")
        .with_detail("limit", "5 USDC")
        .with_hint("Pay less.")
        .with_chain(["x402_pay", "payment"])
        .with_failed_at(FailedToolContext::new("payment"))
        .in_file(".ai/policy.yaml", Some(4));

    let expected = json!({
        "code": "POLICY_VIOLATION",
        "message": "Over the limit",
        "details": {"limit": "5 USDC"},
        "retryable": false,
        "category": "policy",
        "effect": "none",
        "hint": "Pay less.",
        "chain": ["x402_pay", "payment"],
        "failed_at": {
            "tool_id": "payment",
            "config_path": ".ai/policy.yaml",
            "line": 4,
            "validation_errors": [],
        },
        "cause": null,
        "request_id": null,
    });
    assert_eq!(serde_json::to_value(&error).unwrap(), expected);
    assert_eq!(serde_json::from_value::<ToolChainError>(expected).unwrap(), error);
}

#[test]
fn a_source_reaches_the_log_but_not_the_agent() {
    let error = ToolChainError::new(ErrorCode::StorageError, "The ledger is unwritable")
        .with_cause("DISK_FULL", "no space left")
        .with_source(std::io::Error::other("/srv/ledger.sqlite"));

    assert_eq!(error.full_cause().unwrap(), "[DISK_FULL] no space left: /srv/ledger.sqlite");
    assert!(!serde_json::to_string(&error).unwrap().contains("/srv"));
}

#[test]
fn an_error_from_a_later_release_still_reads() {
    let error: ToolChainError = serde_json::from_value(json!({
        "code": "SOMETHING_NEW", "message": "m", "retryable": true, "category": "novel",
        "effect": "unknown", "hint": "h", "new_field": 1,
    }))
    .unwrap();

    assert_eq!((error.code, error.retryable), (ErrorCode::Unrecognized, true));
    assert_eq!(error.category, Category::Unrecognized);
}

#[test]
fn an_extension_is_found_by_its_type_and_is_not_serialized() {
    let plain = ToolChainError::new(ErrorCode::Timeout, "late");
    let error = plain.clone().with_extension(1_u8).with_extension(2_u16).with_extension(3_u8);

    assert_eq!((error.extension(), error.extension::<u32>()), (Some(&3_u8), None));
    assert_eq!(serde_json::json!(error), serde_json::json!(plain));
}
