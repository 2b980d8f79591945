use futures::future::join_all;
use tokio::time::sleep;

use super::*;

async fn after(delay: Duration, answer: u32) -> errors_core::Result<u32> {
    sleep(delay).await;
    Ok(answer)
}

#[tokio::test(start_paused = true)]
async fn many_askers_share_one_answer_until_it_is_old() {
    let reading = Reading::default();
    let all = join_all((1..=3).map(|n| reading.get(after(PATIENCE / 2, n)))).await;
    assert_eq!(all, [Ok(1); 3]);

    sleep(LIFETIME - Duration::from_millis(1)).await;
    assert_eq!(reading.get(after(Duration::ZERO, 4)).await, Ok(1));
    sleep(Duration::from_millis(1)).await;
    assert_eq!(reading.get(after(Duration::ZERO, 5)).await, Ok(5));
}

#[tokio::test(start_paused = true)]
async fn a_question_that_hangs_is_waited_for_once_and_is_not_put_again() {
    let (reading, start, hang) = (Reading::default(), Instant::now(), LIFETIME * 10);
    assert_eq!(reading.get(after(hang, 1)).await, Err(ErrorCode::Timeout));
    sleep(LIFETIME).await;
    assert_eq!(reading.get(after(Duration::ZERO, 2)).await, Err(ErrorCode::Timeout));
    assert_eq!(start.elapsed(), PATIENCE + LIFETIME);

    // The late answer is itself old by now.
    sleep(hang).await;
    assert_eq!(reading.get(after(Duration::ZERO, 3)).await, Ok(3));
}

#[tokio::test(start_paused = true)]
async fn a_panic_costs_one_answer() {
    let reading = Reading::default();
    assert_eq!(reading.get(async { panic!("a fault") }).await, Err(ErrorCode::InternalError));
    assert_eq!(reading.get(after(Duration::ZERO, 1)).await, Ok(1));
}
