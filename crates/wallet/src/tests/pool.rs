//! Breakers and failover. Every duration is on the paused clock, so none depends on the machine.

use std::io::{Read, Seek};

use errors_core::ErrorCode;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::*;
use crate::rpc::RequestFailure;

const SECOND: Duration = Duration::from_secs(1);

fn limit(tap: &Tap, retry_after: Option<u64>) {
    tap.rewrite(move |_, _| Err(RequestFailure::RateLimited { retry_after }.into()));
}

/// The endpoint that takes `signed`.
async fn route(cluster: &Cluster, signed: &Signed) -> String {
    cluster.send(signed.bytes()).await.unwrap().name
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_fault_rests_an_endpoint_after_its_own_count() {
    let rows: [(Trouble, usize); 8] = [
        (Tap::go_down, 3),
        (
            |tap| {
                tap.rewrite(|_, _| {
                    Err(RequestFailure::Http(::http::StatusCode::BAD_GATEWAY, None).into())
                })
            },
            3,
        ),
        (|tap| tap.refuse(RpcRequest::GetMultipleAccounts, -32005), 3),
        (|tap| limit(tap, None), 1),
        (Tap::hang, 1),
        (
            |tap| {
                tap.rewrite(|_, _| Err(std::io::Error::from(std::io::ErrorKind::TimedOut).into()))
            },
            1,
        ),
        (|tap| tap.refuse(RpcRequest::GetMultipleAccounts, -32602), 6),
        (|tap| tap.refuse(RpcRequest::GetMultipleAccounts, -32011), 6),
    ];
    for (row, (trouble, expected)) in rows.into_iter().enumerate() {
        let world = World::new();
        trouble(&world.first);
        let mut asked = 0;
        for _ in 0..6 {
            let before = world.first.total();
            world.cluster.balances(world.payer, &[]).await.ok();
            asked += usize::from(world.first.total() > before);
        }
        assert_eq!(asked, expected, "row {row}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_rate_limit_is_honoured_up_to_a_cap_and_never_waited_for() {
    for (retry_after, rest) in [(Some(3), 3), (Some(u64::MAX), 8)] {
        let world = World::new();
        let signed = world.signed().await;
        limit(&world.first, retry_after);
        let start = Instant::now();
        assert_eq!(route(&world.cluster, &signed).await, "second");
        assert!(start.elapsed() < SECOND / 10);

        world.first.recover();
        sleep(SECOND * rest - SECOND / 2).await;
        assert_eq!(route(&world.cluster, &signed).await, "second");
        sleep(SECOND).await;
        assert_eq!(route(&world.cluster, &signed).await, "first");
    }
}

#[tokio::test(start_paused = true)]
async fn when_all_rest_the_next_request_finds_one_that_recovered() {
    for trouble in [Tap::go_down, Tap::hang, |tap: &Tap| limit(tap, Some(60))] {
        let world = World::new();
        let signed = world.signed().await;
        trouble(&world.first);
        trouble(&world.second);
        for _ in 0..4 {
            let error = world.cluster.send(signed.bytes()).await.unwrap_err();
            assert_eq!(error.details["endpoints_tried"].as_array().unwrap().len(), 2);
        }
        world.second.recover();
        assert_eq!(route(&world.cluster, &signed).await, "second");
    }
}

#[tokio::test(start_paused = true)]
async fn a_named_endpoint_goes_first_even_while_it_rests() {
    let world = World::new();
    let signed = world.signed().await;
    limit(&world.first, Some(60));
    assert_eq!(route(&world.cluster, &signed).await, "second");
    world.first.recover();
    assert_eq!(route(&world.cluster.preferring("first").unwrap(), &signed).await, "first");
    assert_eq!(route(&world.cluster, &signed).await, "first");
}

#[tokio::test(start_paused = true)]
async fn two_hanging_endpoints_cost_a_payment_two_seconds() {
    let mut world = World::new();
    let good = Tap::new(&world.sandbox);
    let endpoints =
        [world.first.endpoint("first"), world.second.endpoint("second"), good.endpoint("good")];
    world.cluster = Cluster::new(Network::Sandbox, endpoints, Commitment::Confirmed);
    world.first.hang();
    world.second.hang();
    let start = Instant::now();
    world.pay(&world.quote(None, SOL, stranger()).await.unwrap()).await;
    assert_eq!(start.elapsed().as_secs(), 2);

    // Their probes take 2 s in every 7 from a caller that keeps asking.
    let (start, mut waited) = (Instant::now(), Duration::ZERO);
    while start.elapsed() < SECOND * 22 {
        let asked_at = Instant::now();
        world.cluster.balances(world.payer, &[]).await.unwrap();
        waited += asked_at.elapsed();
        sleep(SECOND / 4).await;
    }
    assert_eq!(waited.as_secs(), 6);

    let signed = world.signed().await;
    world.first.recover();
    sleep(SECOND * 5).await;
    assert_eq!(route(&world.cluster, &signed).await, "first");
}

#[tokio::test(start_paused = true)]
async fn a_slow_endpoint_is_still_heard_when_the_others_fail() {
    let world = World::new();
    world.first.delay(SECOND * 9);
    world.second.go_down();
    assert_eq!(world.cluster.balances(world.payer, &[]).await.unwrap().lamports, 100 * SOL);
}

#[tokio::test(start_paused = true)]
async fn a_request_lost_in_an_outage_does_not_wait_out_its_timeout() {
    for (outage, answered_after) in [(1, 4), (5, 8)] {
        let world = World::new();
        let signed = world.signed().await;
        world.first.hang();
        world.second.go_down();
        let start = Instant::now();
        let recovery = async {
            sleep(SECOND * outage).await;
            world.first.recover();
        };
        assert_eq!(tokio::join!(route(&world.cluster, &signed), recovery).0, "first");
        assert_eq!(start.elapsed().as_secs(), answered_after);
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeat_that_is_refused_does_not_spoil_a_slow_answer() {
    let world = World::new();
    let signed = world.signed().await;
    world.first.delay(SECOND * 6);
    world.second.go_down();
    let refusal = async {
        sleep(SECOND * 3).await;
        world.first.recover();
        limit(&world.first, None);
        sleep(SECOND * 2).await;
        world.first.recover();
    };
    assert_eq!(tokio::join!(route(&world.cluster, &signed), refusal).0, "first");
}

#[tokio::test(start_paused = true)]
async fn a_hanging_endpoint_is_waited_for_only_if_the_proof_needs_it() {
    let unconfirmed = TxOutcome::Undecidable { reason: Indeterminate::Unconfirmed };
    for (blocks, expected, seconds) in
        [(0, TxOutcome::Unseen, 1), (200, TxOutcome::Dead, 0), (1_000, unconfirmed, 10)]
    {
        let world = World::new();
        let signed = match expected {
            TxOutcome::Dead => world.in_sequence(None, "first").await,
            _ => world.signed().await,
        };
        world.skip(blocks);
        world.first.hang();
        world.cluster.balances(world.payer, &[]).await.unwrap();
        let start = Instant::now();
        assert_eq!(outcome(&world.cluster, &signed).await, expected);
        assert_eq!(start.elapsed().as_secs(), seconds, "{blocks} blocks");
    }
}

#[tokio::test(start_paused = true)]
async fn a_resting_endpoint_still_corrects_one_that_forgot() {
    let world = World::new();
    let signed = world.signed().await;
    limit(&world.first, Some(60));
    world.cluster.send(signed.bytes()).await.unwrap();
    world.skip(200);
    world.first.recover();
    world.second.edit(RpcRequest::GetSignatureStatuses, |answer| answer["value"] = json!([null]));
    assert!(matches!(outcome(&world.cluster, &signed).await, TxOutcome::Settled { .. }));
}

#[tokio::test(start_paused = true)]
async fn a_change_of_state_is_logged_once() {
    let (mut log, _logging) = capture_log();
    let world = World::new();
    for trouble in [Tap::go_down, Tap::hang, Tap::recover] {
        trouble(&world.first);
        for _ in 0..20 {
            world.cluster.balances(world.payer, &[]).await.unwrap();
            sleep(SECOND).await;
        }
    }
    let mut text = String::new();
    log.rewind().unwrap();
    log.read_to_string(&mut text).unwrap();
    assert_eq!(["endpoint rests", "back in use"].map(|line| text.matches(line).count()), [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn health_describes_every_endpoint_at_once() {
    let world = World::new();
    world.skip(100);
    let taps = [(); 5].map(|()| Tap::new(&world.sandbox));
    let endpoints = taps.iter().enumerate().map(|(at, tap)| tap.endpoint(&at.to_string()));
    let cluster = Cluster::new(Network::Sandbox, endpoints, Commitment::Confirmed);
    limit(&taps[0], Some(60));
    cluster.balances(world.payer, &[]).await.unwrap();
    taps[0].recover();
    taps[1].rewrite(|request, answer| match request {
        RpcRequest::GetHealth => refusal(-32005),
        RpcRequest::GetSlot => Ok(json!(answer.as_u64().unwrap() - 40)),
        _ => Ok(answer),
    });
    taps[2].rewrite(|request, answer| match request {
        RpcRequest::GetGenesisHash => Ok(json!(Network::Mainnet.genesis())),
        RpcRequest::GetSlot => Ok(json!(u32::MAX)),
        _ => Ok(answer),
    });
    taps[3..].iter().for_each(Tap::hang);

    let start = Instant::now();
    let health = cluster.health().await;
    assert_eq!(start.elapsed(), Endpoint::DEFAULT_TIMEOUT);
    let summary = |health: &Health| match &health.vitals {
        Ok(it) => Ok((it.wrong_network.is_some(), it.unhealthy.is_some(), it.lag)),
        Err(error) => Err((error.code, health.latency)),
    };
    let silent = Err((ErrorCode::NetworkError, Endpoint::DEFAULT_TIMEOUT));
    assert_eq!(
        Vec::from_iter(health.iter().map(summary)),
        [Ok((false, false, 0)), Ok((false, true, 40)), Ok((true, false, 0)), silent, silent]
    );
    assert_eq!(health[0].vitals.as_ref().unwrap().first_available_block, Some(0));
}
