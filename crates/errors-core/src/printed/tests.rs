use crate::ToolChainError;
use crate::{ErrorCode, FailedToolContext, ValidationError};

#[test]
fn prints_the_code_then_indented_context() {
    let error = ToolChainError::new(ErrorCode::ConfigValidationError, "Bad config")
        .with_failed_at(FailedToolContext::new("chat").in_file("chat.yaml", Some(3)))
        .with_validation_errors([
            ValidationError::new("config.model", "required"),
            ValidationError::new("config.n", "must be >= 1").with_value(0).with_set_at("a:9"),
        ])
        .with_cause("SCHEMA", "two problems")
        .with_hint("Fix it.");

    let expected = "\
[CONFIG_VALIDATION_ERROR] Bad config
  Failed at: chat
  Config: chat.yaml:3
  - config.model: required
  - config.n: must be >= 1 (got 0), set at a:9
  Cause: [SCHEMA] two problems";
    assert_eq!(error.to_string(), expected);
    assert_eq!(format!("{error:#}"), format!("{expected}\n  Hint: Fix it."));
}

#[test]
fn foreign_text_cannot_forge_a_line_or_an_escape() {
    let error = ToolChainError::new(ErrorCode::InvalidInput, "é\n[OK]\u{1b}[2J\u{202e}");

    assert_eq!(error.to_string(), r"[INVALID_INPUT] é\n[OK]\u{1b}[2J\u{202e}");
}
