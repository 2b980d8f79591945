//! Another cluster appears behind an endpoint's URL.

use std::sync::atomic::{AtomicBool, Ordering};

use errors_core::ErrorCode;
use serde_json::json;
use tokio::time::sleep;

use super::*;

const RESET: TxOutcome = TxOutcome::Undecidable { reason: Indeterminate::NodeReset };

#[tokio::test(start_paused = true)]
async fn a_reset_node_never_proves_a_transaction_dead() {
    for height in [0, 200, 10_000] {
        let world = World::new();
        let signed = world.signed().await;
        assert_eq!(signed.sent().genesis, world.sandbox.genesis_hash());
        world.cluster.send(signed.bytes()).await.unwrap();

        let other = Sandbox::options().seed(2).clock(|| 0).in_memory().unwrap();
        other.skip_blocks(height).unwrap();
        let endpoint = Tap::new(&other).endpoint("first");
        let cluster = Cluster::new(Network::Sandbox, [endpoint], Commitment::Confirmed);
        assert_eq!(outcome(&cluster, &signed).await, RESET, "at {height}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_reset_in_the_middle_of_the_proof_is_noticed() {
    let world = World::new();
    let signed = world.signed().await;
    world.skip(200);
    let is_reset = AtomicBool::new(false);
    world.first.rewrite(move |request, answer| {
        is_reset.fetch_or(request == RpcRequest::GetFirstAvailableBlock, Ordering::SeqCst);
        let is_new = request == RpcRequest::GetGenesisHash && is_reset.load(Ordering::SeqCst);
        Ok(if is_new { json!(Hash::new_from_array([7; 32]).to_string()) } else { answer })
    });
    assert_eq!(outcome(&world.alone(), &signed).await, RESET);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_prepared_for_a_node_that_has_just_become_mainnet() {
    let world = World::new();
    let cluster = world.alone();
    let quote = cluster.quote(world.payer, &Transfer::new(None, SOL, stranger())).await.unwrap();
    world.first.edit(RpcRequest::GetGenesisHash, |it| *it = json!(Network::Mainnet.genesis()));
    let error = cluster.prepare(&quote, "memo").await.unwrap_err();
    assert_eq!(error.code, ErrorCode::ConfigValidationError);
}

#[tokio::test(start_paused = true)]
async fn kept_answers_end_with_a_failed_connection_or_with_age() {
    use RpcRequest::*;
    let world = World::new();
    let cluster = world.alone();
    let transfer = Transfer::new(None, SOL, stranger());
    let reads = async || {
        let quote = cluster.quote(world.payer, &transfer).await.unwrap();
        cluster.prepare(&quote, "memo").await.unwrap();
        [GetLatestBlockhash, GetMinimumBalanceForRentExemption, GetRecentPrioritizationFees]
            .map(|method| world.first.params(method).len())
    };
    assert_eq!([reads().await, reads().await], [[1; 3]; 2]);

    world.first.go_down();
    cluster.balances(world.payer, &[]).await.unwrap_err();
    world.first.recover();
    assert_eq!(reads().await, [2; 3]);

    sleep(Duration::from_secs(10)).await;
    assert_eq!(reads().await, [3; 3]);

    world.first.edit(GetGenesisHash, |it| *it = json!(Network::Mainnet.genesis()));
    sleep(Duration::from_secs(5)).await;
    let error = cluster.balances(world.payer, &[]).await.unwrap_err();
    assert_eq!(error.code, ErrorCode::ConfigValidationError);
}
