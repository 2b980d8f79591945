use super::*;

#[tokio::test(start_paused = true)]
async fn of_payments_that_settle_together_one_renews_a_check_that_has_just_lapsed() {
    let check = FeeCheck::default();
    let three = || [(); 3].map(|()| check.spares_receipt());
    assert_eq!(three(), [false; 3]);

    check.note(true);
    assert_eq!(three(), [true; 3]);
    tokio::time::advance(HOLDS_FOR).await;
    assert_eq!(three(), [false, true, true]);
    tokio::time::advance(HOLDS_FOR).await;
    assert_eq!(three(), [false; 3]);

    check.note(true);
    check.note(false);
    assert_eq!(three(), [false; 3]);
}
