use std::time::Duration;

use errors_core::{ErrorCode, ToolChainError};

use super::*;

fn outcome(name: &str) -> Result<(), Failure> {
    let error = ToolChainError::new(ErrorCode::NetworkError, name);
    match name {
        "up" => Ok(()),
        "down" => Err(error.into()),
        "broken" => Err(Failure::skipped(error.with_retryable(false))),
        "maybe" => Err(error.with_effect(Effect::Unknown).into()),
        _ => Err(error.with_retryable(false).into()),
    }
}

#[tokio::test(start_paused = true)]
async fn goes_on_only_while_nothing_can_have_happened() {
    // The first failure and the alternatives; who answered, or whose error and how many tried.
    let cases: [(&str, &[&str], _); 5] = [
        ("down", &["down", "broken", "up", "maybe"], Ok("up")),
        ("down", &["broken", "refuses", "up"], Err(("down", 2))),
        ("down", &["maybe", "up"], Err(("maybe", 1))),
        ("maybe", &["up"], Err(("maybe", 0))),
        ("refuses", &["up"], Err(("refuses", 0))),
    ];
    for (first, alternatives, expected) in cases {
        let deadline = Deadline::after(Duration::from_secs(1));
        let work = |name, _| std::future::ready(outcome(name));
        let answer = fall_back(outcome(first).unwrap_err(), alternatives, deadline, work).await;

        let seen = answer.as_ref().map(|(name, ())| *name).map_err(|error| {
            let tried = error.details.get("fallbacks").and_then(Value::as_array);
            (error.message.as_str(), tried.map_or(0, Vec::len))
        });
        assert_eq!(seen, expected);
    }
}
