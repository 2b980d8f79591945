use tokio::time::advance;

use super::*;

fn opened() -> Breaker {
    let breaker = Breaker::default();
    (0..3).for_each(|_| breaker.admit().unwrap().failed());
    breaker
}

#[tokio::test(start_paused = true)]
async fn only_failures_in_a_row_open_it() {
    let breaker = Breaker::default();
    (0..2).for_each(|_| breaker.admit().unwrap().failed());
    breaker.admit().unwrap().succeeded();
    (0..2).for_each(|_| breaker.admit().unwrap().failed());
    (0..9).for_each(|_| drop(breaker.admit().unwrap()));
    assert_eq!(breaker.state(), BreakerState::Closed);

    breaker.admit().unwrap().failed();
    advance(Duration::from_millis(10_500)).await;
    assert_eq!(ToolChainError::from(breaker.admit().unwrap_err()).details["retry_after"], 50);
}

#[tokio::test(start_paused = true)]
async fn one_probe_decides() {
    let breaker = opened();
    advance(Breaker::RECOVERY_TIMEOUT).await;
    assert_eq!(breaker.state(), BreakerState::HalfOpen);

    let abandoned = breaker.admit().unwrap();
    assert!(abandoned.is_probe() && breaker.admit().is_err());
    drop(abandoned);
    breaker.admit().unwrap().failed();
    assert_eq!(breaker.admit().unwrap_err().retry_after, Breaker::RECOVERY_TIMEOUT);

    advance(Breaker::RECOVERY_TIMEOUT).await;
    breaker.admit().unwrap().succeeded();
    assert_eq!(breaker.state(), BreakerState::Closed);
}

#[tokio::test(start_paused = true)]
async fn a_call_from_before_it_opened_changes_nothing() {
    let breaker = Breaker::new(1, Duration::from_secs(10));
    let [first, late_failure, late_success] = [(); 3].map(|()| breaker.admit().unwrap());
    first.failed();
    advance(Duration::from_secs(4)).await;
    late_failure.failed();
    late_success.succeeded();

    assert_eq!(breaker.admit().unwrap_err().retry_after, Duration::from_secs(6));
}
