use serde_json::json;

use super::*;

/// The first height, counted from signing, at which the sandbox's finalized block is past the
/// margin: the blockhash's life, the margin, one more, and the depth of finality.
pub(super) const PROVABLE: u64 = 150 + 32 + 1 + 8;

pub(super) fn forget_statuses(tap: &Tap) {
    tap.edit(RpcRequest::GetSignatureStatuses, |answer| answer["value"] = json!([null]));
}

fn prune(tap: &Tap) {
    tap.edit(RpcRequest::GetFirstAvailableBlock, |answer| *answer = json!(u32::MAX));
}

#[tokio::test(start_paused = true)]
async fn a_transfer_settles_at_the_commitment() {
    let world = World::new();
    let strict =
        Cluster::new(Network::Sandbox, [world.first.endpoint("first")], Commitment::Finalized);
    let signed = world.signed().await;
    assert_eq!(outcome(&world.cluster, &signed).await, TxOutcome::Unseen);
    world.cluster.send(signed.bytes()).await.unwrap();
    let while_unseen = world.second.total();
    world.skip(1);
    assert!(matches!(outcome(&world.cluster, &signed).await, TxOutcome::Settled { .. }));
    assert!(matches!(
        outcome(&strict, &signed).await,
        TxOutcome::Seen(Status { level: Level::Confirmed, .. })
    ));
    world.skip(1_000);
    assert!(matches!(outcome(&strict, &signed).await, TxOutcome::Settled { .. }));
    assert_eq!(world.second.total(), while_unseen);
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_final_only_once_it_is_finalized() {
    let world = World::new();
    let signed = world.signed().await;
    world.set_lamports(world.payer, SOL / 2);
    world.cluster.send(signed.bytes()).await.unwrap();
    world.skip(1);
    assert!(matches!(
        outcome(&world.cluster, &signed).await,
        TxOutcome::Seen(Status { error: Some(_), .. })
    ));
    world.skip(40);
    let outcome = outcome(&world.cluster, &signed).await;
    assert!(
        matches!(outcome, TxOutcome::Failed { reason, .. } if reason.contains("insufficient funds"))
    );
    let receipt = world.cluster.receipt(signed.signature()).await.unwrap().unwrap();
    assert_eq!((receipt.fee, receipt.rent, world.lamports(world.payer)), (FEE, 0, SOL / 2 - FEE));
}

#[tokio::test(start_paused = true)]
async fn a_receipt_is_given_up_only_when_the_node_shows_that_it_keeps_none() {
    let world = World::new();
    let signed = world.signed().await;
    let receipt = async |cluster: &Cluster| cluster.receipt(signed.signature()).await;
    world.cluster.send(signed.bytes()).await.unwrap();
    world.first.edit(RpcRequest::GetTransaction, |record| *record = Value::Null);

    assert_eq!(receipt(&world.cluster).await.unwrap().unwrap().fee, FEE, "the second has it");
    assert!(receipt(&world.alone()).await.unwrap_err().retryable);
    world.skip(1_000);
    assert_eq!(receipt(&world.alone()).await.unwrap(), None);

    for (code, may_pass) in [(-32011, false), (-32603, true), (503, true)] {
        world.first.refuse(RpcRequest::GetTransaction, code);
        assert_eq!(receipt(&world.alone()).await.unwrap_err().retryable, may_pass, "{code}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_of_an_unknown_kind_is_still_an_error() {
    let world = World::new();
    let status = json!({"slot": 9, "confirmations": null, "err": "Novel", "confirmationStatus": "finalized"});
    world
        .first
        .edit(RpcRequest::GetSignatureStatuses, move |answer| answer["value"] = json!([status]));
    let signed = world.signed().await;
    let (transaction, reason) = (signed.signature(), "\"Novel\"".to_owned());
    assert_eq!(
        outcome(&world.cluster, &signed).await,
        TxOutcome::Failed { slot: 9, transaction, reason }
    );
}

#[tokio::test(start_paused = true)]
async fn a_dropped_transaction_is_dead_after_the_margin_and_then_cannot_land() {
    let world = World::new();
    let signed = world.signed().await;
    world.skip(PROVABLE - 1);
    assert_eq!(outcome(&world.cluster, &signed).await, TxOutcome::Unseen);
    world.skip(1);
    assert_eq!(outcome(&world.cluster, &signed).await, TxOutcome::Dead);
    assert_eq!(world.second.params(RpcRequest::GetFirstAvailableBlock).len(), 1);
    world.cluster.send(signed.bytes()).await.ok();
    assert_eq!(world.lamports(world.payer), 100 * SOL);
}

#[tokio::test(start_paused = true)]
async fn absence_is_proof_only_from_a_node_that_would_know() {
    fn lag(tap: &Tap, slots: u64) {
        tap.edit(RpcRequest::GetSignatureStatuses, move |answer| {
            answer["context"]["slot"] = json!(answer["context"]["slot"].as_u64().unwrap() - slots);
        });
    }
    let (well, down): (Trouble, Trouble) = (Tap::recover, Tap::go_down);
    let behind: Trouble = |tap| lag(tap, 9);
    let far_behind: Trouble = |tap| {
        tap.edit(RpcRequest::GetSignatureStatuses, |answer| answer["context"]["slot"] = json!(1))
    };
    let reset: Trouble = |tap| {
        let genesis = Hash::new_from_array([7; 32]).to_string();
        tap.edit(RpcRequest::GetGenesisHash, move |answer| *answer = json!(genesis))
    };
    let no_history: Trouble = |tap| tap.refuse(RpcRequest::GetSignatureStatuses, -32011);
    let foreign: Trouble = |tap| {
        tap.edit(RpcRequest::GetGenesisHash, |answer| *answer = json!(Network::Devnet.genesis()))
    };
    let doubt = |reason| TxOutcome::Undecidable { reason };

    for (row, (first, second, blocks, expected)) in [
        (behind, behind, PROVABLE, TxOutcome::Unseen),
        (behind, well, PROVABLE, doubt(Indeterminate::Unconfirmed)),
        (prune, prune as Trouble, PROVABLE, doubt(Indeterminate::HistoryPruned)),
        (prune, down, PROVABLE, doubt(Indeterminate::HistoryPruned)),
        (reset, reset, PROVABLE, doubt(Indeterminate::NodeReset)),
        (reset, well, 0, TxOutcome::Unseen),
        (reset, down, PROVABLE, TxOutcome::Unseen),
        (reset, far_behind, PROVABLE, TxOutcome::Unseen),
        (reset, well, PROVABLE, TxOutcome::Dead),
        (far_behind, far_behind, PROVABLE, TxOutcome::Unseen),
        (far_behind, well, 0, TxOutcome::Unseen),
        (far_behind, well, 1_000, doubt(Indeterminate::NodeBehind)),
        (prune, far_behind, PROVABLE, doubt(Indeterminate::NodeBehind)),
        (prune, well, PROVABLE, TxOutcome::Dead),
        (no_history, well, PROVABLE, TxOutcome::Dead),
        (well, down, 1_000, doubt(Indeterminate::Unconfirmed)),
        (down, well, 1_000, doubt(Indeterminate::Unconfirmed)),
        (well, behind, 1_000, doubt(Indeterminate::Unconfirmed)),
        (well, well, 1_000, TxOutcome::Dead),
        (well, prune, 1_000, TxOutcome::Dead),
        (well, foreign, 1_000, TxOutcome::Dead),
    ]
    .into_iter()
    .enumerate()
    {
        let world = World::new();
        world.skip(1_000);
        let signed = world.signed().await;
        world.skip(blocks);
        first(&world.first);
        second(&world.second);
        assert_eq!(outcome(&world.cluster, &signed).await, expected, "row {row}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_second_endpoint_corrects_one_that_forgot() {
    let world = World::new();
    let signed = world.signed().await;
    world.cluster.send(signed.bytes()).await.unwrap();
    world.skip(1_000);
    forget_statuses(&world.first);
    assert!(matches!(outcome(&world.cluster, &signed).await, TxOutcome::Settled { .. }));
}

#[tokio::test(start_paused = true)]
async fn no_answer_is_an_error_and_not_an_outcome() {
    let world = World::new();
    let signed = world.signed().await;
    world.skip(1_000);
    world.first.go_down();
    world.second.edit(RpcRequest::GetSignatureStatuses, |answer| answer["value"] = json!([]));
    assert!(world.cluster.outcomes(&[signed.sent()]).await.unwrap_err().retryable);
}

#[tokio::test(start_paused = true)]
async fn many_are_asked_in_batches_and_answered_in_order() {
    let world = World::new();
    let signed = world.signed().await;
    world.cluster.send(signed.bytes()).await.unwrap();
    world.skip(PROVABLE);
    let mut sent = vec![signed.sent(); 300];
    sent[270].signature = Signature::from([7; 64]);
    let outcomes = world.alone().outcomes(&sent).await.unwrap();
    let unsettled: Vec<_> = outcomes
        .iter()
        .enumerate()
        .filter(|(_, outcome)| !matches!(outcome, TxOutcome::Settled { .. }))
        .collect();
    assert_eq!(unsettled, [(270, &TxOutcome::Dead)]);
    let asked = world.first.params(RpcRequest::GetSignatureStatuses);
    let sizes: Vec<_> = asked.iter().map(|params| params[0].as_array().unwrap().len()).collect();
    assert_eq!(sizes, [256, 44, 1]);
}
