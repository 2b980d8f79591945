use futures::future::join_all;
use tokio::time::{Instant, timeout};

use super::*;

const PAUSE: Duration = Duration::from_millis(800);

#[tokio::test(start_paused = true)]
async fn callers_share_one_request_and_each_gets_its_own_outcome() {
    let (world, mut all) = (World::new(), Vec::new());
    for number in 0..20 {
        let signed = world.signed().await;
        if number % 2 == 0 {
            world.cluster.send(signed.bytes()).await.unwrap();
        }
        all.push(signed.sent());
    }
    world.skip(1);
    let cluster = world.alone();
    cluster.genesis().await.unwrap();
    let before = world.first.total();

    let outcomes = join_all(all.iter().map(|&sent| cluster.outcome_after(PAUSE, sent))).await;

    assert_eq!(world.first.total() - before, 1);
    for (number, (sent, outcome)) in all.iter().zip(outcomes).enumerate() {
        match outcome.unwrap() {
            TxOutcome::Settled { transaction, .. } => assert_eq!(transaction, sent.signature),
            other => assert_eq!((number % 2, other), (1, TxOutcome::Unseen)),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn many_callers_are_answered_sooner_and_one_alone_is_never_held_up() {
    let world = World::new();
    let (sent, cluster) = (world.signed().await.sent(), world.alone());
    world.first.delay(Duration::ZERO);
    let wait = async |callers, pause| {
        let asked = Instant::now();
        join_all((0..callers).map(|_| cluster.outcome_after(pause, sent))).await;
        asked.elapsed().as_millis()
    };
    for (callers, pause, millis) in [
        (1, Duration::ZERO, 0),
        (1, Duration::ZERO, 0),
        (4, PAUSE, 800),
        (64, PAUSE, 200),
        (1, PAUSE, 50),
        (1, PAUSE, 800),
    ] {
        // Timers are rounded up to the next millisecond.
        let waited = wait(callers, pause).await;
        assert!((millis..millis + 5).contains(&waited), "{waited} ms, not {millis}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_caller_who_leaves_while_asking_for_all_strands_nobody() {
    let world = World::new();
    let (sent, cluster) = (world.signed().await.sent(), world.alone());
    world.first.delay(PAUSE);

    let (left, stayed) = tokio::join!(
        timeout(PAUSE, cluster.outcome_after(PAUSE / 2, sent)),
        cluster.outcome_after(PAUSE * 100, sent),
    );

    assert!(left.is_err());
    assert_eq!(stayed.unwrap(), TxOutcome::Unseen);
}
