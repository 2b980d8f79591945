use std::future::{pending, ready};

use tokio::time::sleep;

use super::*;

const LIFETIME: Duration = Duration::from_secs(10);

#[tokio::test(start_paused = true)]
async fn a_peer_that_hangs_holds_no_page_and_ends_as_a_failure() {
    let latest = Latest::default();
    assert_eq!(latest.get(LIFETIME, ready(Ok(1))).await, Some(Ok(1)));
    assert_eq!(latest.get(LIFETIME, ready(Ok(2))).await, Some(Ok(1)));

    sleep(LIFETIME).await;
    let start = Instant::now();
    assert_eq!(latest.get(LIFETIME, pending()).await, Some(Ok(1)));
    assert_eq!(latest.get(LIFETIME, ready(Ok(3))).await, Some(Ok(1)));
    assert_eq!(start.elapsed(), MOMENT);

    sleep(PATIENCE).await;
    let failure = latest.get(LIFETIME, ready(Ok(4))).await.unwrap().unwrap_err();
    assert_eq!(failure.code, ErrorCode::Timeout);

    sleep(PATIENCE * 3).await;
    assert_eq!(latest.get(LIFETIME, pending()).await, None);
}
