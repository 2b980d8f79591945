use std::cell::Cell;

use super::*;

#[tokio::test(start_paused = true)]
async fn starts_again_after_each_panic() {
    let starts = Cell::new(0);
    restart_after_panic(|| {
        let earlier = starts.replace(starts.get() + 1);
        async move { assert!(earlier >= 2, "a fault in the reconciler") }
    })
    .await;
    assert_eq!(starts.get(), 3);
}
