use futures::future::join_all;

use super::*;

async fn read(shared: &SharedRead<Vec<Pubkey>>, number: u8, takes: Duration) -> Vec<Pubkey> {
    let echo = |addresses| async move {
        tokio::time::sleep(takes).await;
        addresses
    };
    shared.get(&[Pubkey::new_from_array([number; 32])], echo).await
}

#[tokio::test(start_paused = true)]
async fn those_who_come_during_a_request_share_the_next_ones() {
    let shared = SharedRead::default();
    let answers = join_all((0..151).map(|it| read(&shared, it, Duration::from_millis(10)))).await;

    for (number, answer) in (0..).zip(&answers) {
        assert!(answer.contains(&Pubkey::new_from_array([number; 32])));
    }
    let requests = BTreeSet::from_iter(answers);
    assert_eq!(Vec::from_iter(requests.iter().map(Vec::len)), [1, 100, 50]);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_hangs_holds_up_no_other() {
    let shared = SharedRead::default();
    tokio::select! {
        biased;
        _ = read(&shared, 1, Duration::from_secs(10)) => panic!("the second waited for the first"),
        answer = read(&shared, 2, Duration::ZERO) => assert_eq!(answer.len(), 1),
    }
}
