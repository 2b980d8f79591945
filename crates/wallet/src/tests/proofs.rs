//! Nodes whose silence, refusal or stale word must not decide a transaction.

use serde_json::json;
use solana_client::rpc_request::RpcRequest::{
    GetEpochInfo, GetFirstAvailableBlock, GetGenesisHash, GetSignatureStatuses as Statuses,
    GetSignaturesForAddress as List, GetTransaction,
};

use super::outcomes::{PROVABLE, forget_statuses};
use super::scans::bustle;
use super::sponsored::Market;
use super::*;

/// Far enough for a transaction to have left every status cache.
const LONG_AGO: u64 = 1_000;

fn doubt(reason: Indeterminate) -> TxOutcome {
    TxOutcome::Undecidable { reason }
}

fn is_settled(outcome: &TxOutcome) -> bool {
    matches!(outcome, TxOutcome::Settled { .. })
}

/// Has the node pose as devnet, with an archive that silently fails for the slots before `oldest`.
fn on_devnet(tap: &Tap, oldest: u64, mut sent: Sent) -> (Cluster, Sent) {
    let genesis = Network::Devnet.genesis().unwrap();
    tap.rewrite(move |request, mut answer| {
        match request {
            GetGenesisHash => answer = json!(genesis),
            Statuses => answer["value"] = json!([null]),
            List => answer.as_array_mut().unwrap().retain(|it| it["slot"].as_u64() >= Some(oldest)),
            _ => {}
        }
        Ok(answer)
    });
    sent.genesis = genesis.parse().unwrap();
    (Cluster::new(Network::Devnet, [tap.endpoint("first")], Commitment::Confirmed), sent)
}

/// As a node that was started without transaction history.
fn keep_no_history(tap: &Tap, code: i64) {
    let requests = Arc::clone(&tap.requests);
    tap.rewrite(move |request, answer| {
        let params = requests.lock().unwrap().last().unwrap().1.clone();
        let is_history = request == List || params[1]["searchTransactionHistory"] == true;
        if is_history { refusal(code) } else { Ok(answer) }
    });
}

fn stick_on_processed(tap: &Tap, slot: u64) {
    let status = json!({"slot": slot, "err": null, "confirmationStatus": "processed"});
    tap.edit(Statuses, move |answer| answer["value"] = json!([status]));
}

#[tokio::test(start_paused = true)]
async fn a_gap_in_history_shows_in_the_balance_of_the_token_account() {
    for (later, is_paid) in [(0, true), (2, true), (0, false), (2, false)] {
        let market = Market::new();
        let world = &market.world;
        let (signed, payment) = market.hand_over(&usdc(), "hidden").await;
        market.seller.settle(&market.hand_over(&usdc(), "listed").await.1).unwrap();
        if is_paid {
            market.seller.settle(&payment).unwrap();
        }
        world.skip(PROVABLE + 10);
        bustle(world, later).await;
        let hidden = payment.id().to_string();
        world.first.edit(List, move |page| {
            page.as_array_mut().unwrap().retain(|entry| entry["signature"] != hidden);
        });

        let expected = if is_paid { doubt(Indeterminate::Unbalanced) } else { TxOutcome::Dead };
        assert_eq!(outcome(&world.alone(), &signed).await, expected, "with {later} later");
    }
}

#[tokio::test(start_paused = true)]
async fn the_payers_history_corrects_archives_that_forgot() {
    let world = World::new();
    let signed = world.signed().await;
    world.cluster.send(signed.bytes()).await.unwrap();
    world.skip(LONG_AGO);
    forget_statuses(&world.first);
    forget_statuses(&world.second);
    assert!(is_settled(&outcome(&world.alone(), &signed).await));
    assert!(is_settled(&outcome(&world.cluster, &signed).await));
}

#[tokio::test(start_paused = true)]
async fn on_a_public_cluster_only_history_from_before_it_proves_an_old_one_dead() {
    let market = Market::new();
    let world = &market.world;
    bustle(world, 1).await;
    world.skip(10);
    let (own, (sponsored, _)) = (world.signed().await, market.hand_over(&usdc(), "kept").await);
    world.skip(LONG_AGO);
    bustle(world, 1).await;
    // Only the purchase has a balance to show that the history has no gap.
    let alone = doubt(Indeterminate::Unconfirmed);
    for (sent, with_history) in [(own.sent(), &alone), (sponsored.sent(), &TxOutcome::Dead)] {
        let unproven = doubt(Indeterminate::NoAddressHistory);
        for (oldest, expected) in [(0, with_history), (sent.slot, &unproven), (u64::MAX, &unproven)]
        {
            let (cluster, sent) = on_devnet(&world.first, oldest, sent);
            assert_eq!(&cluster.outcomes(&[sent]).await.unwrap()[0], expected, "from {oldest}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_endpoint_that_is_listed_twice_is_one_witness() {
    let world = World::new();
    let signed = world.signed().await;
    world.skip(LONG_AGO);
    world.second.go_down();
    let twin = Endpoint::custom("twin", "tap://first", world.first.clone());
    let endpoints = [world.first.endpoint("first"), twin, world.second.endpoint("second")];
    let cluster = Cluster::new(Network::Sandbox, endpoints, Commitment::Confirmed);
    assert_eq!(outcome(&cluster, &signed).await, doubt(Indeterminate::Unconfirmed));
    world.second.recover();
    assert_eq!(outcome(&cluster, &signed).await, TxOutcome::Dead);
}

#[tokio::test(start_paused = true)]
async fn a_node_without_history_shows_what_landed_and_proves_nothing_absent() {
    for code in [-32011, -32601] {
        let world = World::new();
        let (paid, lost) = (world.signed().await, world.signed().await);
        world.cluster.send(paid.bytes()).await.unwrap();
        keep_no_history(&world.first, code);
        assert!(is_settled(&outcome(&world.alone(), &paid).await));
        for (blocks, expected) in
            [(0, TxOutcome::Unseen), (PROVABLE, doubt(Indeterminate::HistoryRefused))]
        {
            world.skip(blocks);
            assert_eq!(outcome(&world.alone(), &lost).await, expected, "{code}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_leaves_an_expired_transaction_in_doubt() {
    for (method, code) in [(Statuses, -32011), (Statuses, -32601), (GetFirstAvailableBlock, -32601)]
    {
        let world = World::new();
        let signed = world.signed().await;
        world.first.refuse(method, code);
        assert_eq!(outcome(&world.alone(), &signed).await, TxOutcome::Unseen, "{method}");
        world.skip(PROVABLE);
        assert_eq!(
            outcome(&world.alone(), &signed).await,
            doubt(Indeterminate::HistoryRefused),
            "{method}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_lookup_that_fails_costs_only_the_transactions_that_needed_it() {
    let world = World::new();
    let (paid, lost) = (world.signed().await, world.signed().await);
    world.cluster.send(paid.bytes()).await.unwrap();
    world.skip(PROVABLE);
    for method in [GetEpochInfo, GetFirstAvailableBlock] {
        world.first.refuse(method, 429);
        let outcomes = world.alone().each_outcome(&[lost.sent(), paid.sent()]).await;
        assert!(outcomes[0].as_ref().unwrap_err().retryable, "{method}");
        assert!(is_settled(outcomes[1].as_ref().unwrap()), "{method}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_scan_that_breaks_off_keeps_what_it_found() {
    let market = Market::new();
    let mut sent = Vec::new();
    for memo in ["first", "second"] {
        let (signed, payment) = market.hand_over(&usdc(), memo).await;
        market.seller.settle(&payment).unwrap();
        sent.push(signed.sent());
    }
    market.world.skip(PROVABLE);
    let tap = market.world.first.clone();
    market.world.first.rewrite(move |request, answer| match tap.params(GetTransaction).len() {
        2.. if request == GetTransaction => refusal(429),
        _ => Ok(answer),
    });
    let outcomes = market.world.alone().outcomes(&sent).await.unwrap();
    assert!(is_settled(&outcomes[0]) && outcomes[1] == TxOutcome::Unseen, "{outcomes:?}");
}

#[tokio::test(start_paused = true)]
async fn an_endpoint_that_is_stuck_on_processed_does_not_speak_for_the_others() {
    let world = World::new();
    let (paid, lost) = (world.signed().await, world.in_sequence(None, "first").await);
    world.cluster.send(paid.bytes()).await.unwrap();
    stick_on_processed(&world.first, paid.sent().slot);
    assert!(is_settled(&outcome(&world.cluster, &paid).await));
    assert!(matches!(outcome(&world.cluster, &lost).await, TxOutcome::Seen(_)));
    world.skip(PROVABLE);
    assert_eq!(outcome(&world.cluster, &lost).await, TxOutcome::Dead, "its fork was left behind");
}

#[tokio::test(start_paused = true)]
async fn health_shows_an_endpoint_that_serves_no_history() {
    for method in [Statuses, List] {
        let world = World::new();
        world.first.refuse(method, -32011);
        let health = world.cluster.health().await;
        let lacks = health.iter().map(|it| it.vitals.as_ref().unwrap().no_history.is_some());
        assert_eq!(Vec::from_iter(lacks), [true, false], "{method}");
    }
}
