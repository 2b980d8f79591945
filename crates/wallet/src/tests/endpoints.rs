use errors_core::ErrorCode;
use futures::future::join_all;
use serde_json::json;

use super::*;

fn pose_as(tap: &Tap, network: Network) {
    if let Some(genesis) = network.genesis() {
        tap.edit(RpcRequest::GetGenesisHash, move |answer| *answer = json!(genesis));
    }
}

#[test]
fn networks_are_read_by_name() {
    for name in ["sandbox", "localnet", "devnet", "testnet", "mainnet-beta"] {
        assert_eq!(name.parse::<Network>().unwrap().to_string(), name);
    }
    assert_eq!("mainnet".parse::<Network>().unwrap(), Network::Mainnet);
    assert!("main".parse::<Network>().unwrap_err().hint.contains("mainnet-beta"));
}

#[tokio::test(start_paused = true)]
async fn an_endpoint_serves_only_its_own_network() {
    use Network::*;
    let sandbox = World::new().sandbox;
    for configured in [Sandbox, Localnet, Devnet, Testnet, Mainnet] {
        for actual in [Localnet, Devnet, Testnet, Mainnet] {
            let tap = Tap::new(&sandbox);
            pose_as(&tap, actual);
            let cluster = Cluster::new(configured, [tap.endpoint("only")], Commitment::Confirmed);
            let fits = configured == actual || (configured, actual) == (Sandbox, Localnet);
            for _ in 0..2 {
                let code = cluster.balances(stranger(), &[]).await.err().map(|error| error.code);
                assert_eq!(code, (!fits).then_some(ErrorCode::ConfigValidationError));
            }
            assert_eq!(tap.total(), if fits { 3 } else { 1 }, "{configured} on {actual}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_unreachable_endpoint_is_checked_when_it_returns() {
    let world = World::new();
    world.first.go_down();
    let signed = world.signed().await;
    pose_as(&world.first, Network::Mainnet);
    assert_eq!(world.cluster.send(signed.bytes()).await.unwrap().name, "second");
    assert_eq!(world.first.params(RpcRequest::GetGenesisHash).len(), world.first.total());

    // The endpoint that may come back decides the error, and the wrong one is listed.
    world.second.go_down();
    let error = world.cluster.balances(world.payer, &[]).await.unwrap_err();
    assert_eq!((error.code, error.retryable), (ErrorCode::NetworkError, true));
    assert!(error.details["endpoints_tried"].to_string().contains("serves mainnet-beta"));
}

#[tokio::test(start_paused = true)]
async fn callers_share_a_check_that_fails() {
    let world = World::new();
    world.first.go_down();
    let balances = join_all((0..64).map(|_| world.cluster.balances(world.payer, &[]))).await;
    assert!(balances.iter().all(Result::is_ok));
    assert_eq!(world.first.total(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_rpc_code_decides_failover_and_retry() {
    for (codes, fails_over, retryable) in [
        (&[-32004, -32005, -32012, -32014, -32016, -32017, -32019][..], true, true),
        (&[-32001, -32008, -32010, -32011, -32021], true, false),
        (
            &[-32002, -32003, -32006, -32007, -32009, -32013, -32015, -32018, -32020, -32022],
            false,
            false,
        ),
    ] {
        let world = World::new();
        for &code in codes {
            world.first.refuse(RpcRequest::GetMultipleAccounts, code);
            assert_eq!(
                world.cluster.balances(world.payer, &[]).await.is_ok(),
                fails_over,
                "{code}"
            );
            let error = world.alone().balances(world.payer, &[]).await.unwrap_err();
            assert_eq!((error.code, error.retryable), (ErrorCode::RpcError, retryable), "{code}");
            assert_eq!(error.details["rpc_code"], code);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_preferred_endpoint_goes_first() {
    let world = World::new();
    let preferring = world.cluster.preferring("second").unwrap();
    assert_eq!(preferring.endpoint_names(), ["second", "first"]);
    assert_eq!(
        preferring.send(world.signed().await.bytes()).await.unwrap().endpoint,
        "tap://second"
    );
    assert!(world.cluster.preferring("third").is_none());
}

#[tokio::test(start_paused = true)]
async fn every_step_can_run_in_a_spawned_task() {
    let world = World::new();
    let task = tokio::spawn(async move {
        world.pay(&world.quote(None, SOL, stranger()).await.unwrap()).await;
        world.cluster.statuses(&[Signature::default()]).await.unwrap();
        world.cluster.balances(world.payer, &[]).await.unwrap().lamports
    });
    assert_eq!(task.await.unwrap(), 99 * SOL - FEE);
}

#[tokio::test(start_paused = true)]
async fn a_listing_waits_for_a_node_that_is_a_slot_behind() {
    let world = World::new();
    let behind = tokio::time::Instant::now() + Duration::from_millis(400);
    world.first.rewrite(move |request, answer| match request {
        RpcRequest::GetSignaturesForAddress if tokio::time::Instant::now() < behind => {
            refusal(-32016)
        }
        _ => Ok(answer),
    });
    assert_eq!(world.alone().charges(world.payer, 0, 10).await.unwrap(), []);

    world.first.refuse(RpcRequest::GetSignaturesForAddress, -32016);
    let error = world.alone().charges(world.payer, 0, 10).await.unwrap_err();
    assert!(error.retryable && error.message.contains("is behind the cluster"), "{error}");
}
