use errors_core::{Effect, ErrorCode, ToolChainError};
use tokio::time::Instant;

use super::*;

fn refused() -> ToolChainError {
    ToolChainError::new(ErrorCode::NetworkError, "refused")
}

/// When each attempt began, in milliseconds, and the last error.
async fn attempts(retry: Retry, seconds: u64, failure: Failure) -> (Vec<u128>, ToolChainError) {
    let (start, mut began) = (Instant::now(), Vec::new());
    let outcome = retry.run(Deadline::after(Duration::from_secs(seconds)), |_| {
        began.push(start.elapsed().as_millis());
        std::future::ready(Err::<(), _>(failure.clone()))
    });
    let error = outcome.await.unwrap_err().into();
    (began, error)
}

#[tokio::test(start_paused = true)]
async fn pauses_double_from_a_second_and_differ_between_callers() {
    let mut first_pauses = Vec::new();
    for seed in 0..20 {
        let (began, error) = attempts(Retry::default().seed(seed), 30, refused().into()).await;
        let [0, second, third] = began[..] else { panic!("{began:?}") };
        assert!((750..=1250).contains(&second) && (1500..=2500).contains(&(third - second)));
        assert_eq!(error.details["attempts"][2]["attempt"], 3);
        first_pauses.push(second);
    }
    first_pauses.dedup();
    assert!(first_pauses.len() > 15);
}

#[tokio::test(start_paused = true)]
async fn repeats_only_what_is_safe_and_fits_the_deadline() {
    let slow_down = |seconds: u64| Failure::from(refused().with_retry_after(seconds));
    let cases: [(Failure, &[u128]); 6] = [
        (refused().with_retryable(false).into(), &[0]),
        (refused().with_effect(Effect::Unknown).into(), &[0]),
        (Failure::from(refused()).unless(true), &[0]),
        (slow_down(7), &[0, 7000, 14_000]),
        (slow_down(20), &[0, 20_000]),
        (slow_down(u64::MAX), &[0]),
    ];
    for (failure, expected) in cases {
        assert_eq!(attempts(Retry::default(), 30, failure).await.0, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn retries_inside_retries_do_not_multiply() {
    let (_, given_up) = attempts(Retry::default(), 30, refused().into()).await;

    assert!(given_up.retryable);
    assert_eq!(attempts(Retry::default(), 30, given_up.into()).await.0, [0]);
}

#[test]
fn given_pauses_come_first_and_growth_is_capped() {
    let retry = Retry::default().backoff([250, 1000].map(Duration::from_millis));
    let pauses = |retry: &Retry| [1, 2, 3, 99].map(|n| retry.pause_after(n).as_millis());

    assert_eq!(pauses(&retry), [250, 1000, 2000, 60_000]);
    assert_eq!(pauses(&retry.without_growth()), [250, 1000, 1000, 1000]);
}
