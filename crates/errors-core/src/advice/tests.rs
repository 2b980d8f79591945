use serde_json::json;

use super::*;
use crate::ErrorCode;

#[test]
fn later_advice_leaves_nothing_of_the_earlier() {
    let status = NextCall::new("status", json!({}));
    let all = [
        Advice::REPEAT,
        Advice::wait(40),
        Advice::Call { next: status.clone(), after: Some(7) },
        Advice::Stop { status: Some(status) },
        Advice::STOP,
    ];
    let error = ToolChainError::new(ErrorCode::RateLimitExceeded, "No")
        .with_detail("retry_after", Value::Null);
    for error in [error.clone(), error.with_hint("It is busy.")] {
        for (first, second) in all.iter().flat_map(|it| all.iter().map(move |then| (it, then))) {
            let twice = error.clone().with_advice(first.clone()).with_advice(second.clone());
            assert_eq!(twice, error.clone().with_advice(second.clone()));
            assert_eq!(twice.advice(), *second);
        }
    }
}

#[test]
fn a_pause_is_in_the_hint_and_the_details() {
    let error = ToolChainError::new(ErrorCode::UpstreamError, "503").with_advice(Advice::wait(40));
    assert_eq!(error.hint, "Wait 40 s, then repeat the same call.");
    assert_eq!((error.retryable, &error.details["retry_after"]), (true, &json!(40)));
}
