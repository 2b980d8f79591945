//! The outcome of a sponsored transfer, found without the sponsor's help.

use serde_json::json;
use solana_client::rpc_config::RpcSendTransactionConfig;
use solana_client::rpc_request::RpcRequest::{GetSignaturesForAddress as List, GetTransaction};
use solana_sdk::instruction::{AccountMeta, Instruction};

use super::outcomes::PROVABLE;
use super::sponsored::Market;
use super::*;

/// Lands `count` other transactions that name our USDC account.
pub(super) async fn bustle(world: &World, count: u64) {
    let account = world.fund(&usdc(), world.payer, 0);
    let first = world.sandbox.transaction_count().unwrap();
    for lamports in first..first + count {
        let mut instruction: Instruction =
            solana_system_interface::instruction::transfer(&world.payer, &world.payer, lamports);
        instruction.accounts.push(AccountMeta::new_readonly(account, false));
        world.run(&[instruction], &[]).await;
    }
}

fn settled_as(outcome: &TxOutcome) -> Option<Signature> {
    match outcome {
        TxOutcome::Settled { transaction, .. } => Some(*transaction),
        _ => None,
    }
}

fn claiming(signed: &Signed, id: Signature) -> Sent {
    let sent = signed.sent();
    sent.with_watch(Watch::new(sent.watch.unwrap().account, Some(id)))
}

#[tokio::test(start_paused = true)]
async fn one_submitted_at_the_last_moment_is_found_however_much_later() {
    let market = Market::new();
    let (world, (signed, payment)) = (&market.world, market.hand_over(&usdc(), "late").await);
    world.skip(151);
    assert_eq!(outcome(&world.cluster, &signed).await, TxOutcome::Unseen);
    let id = market.seller.settle(&payment).unwrap();
    for blocks in [0, PROVABLE, 10_000] {
        world.skip(blocks);
        assert_eq!(settled_as(&outcome(&world.alone(), &signed).await), Some(id));
    }
}

#[tokio::test(start_paused = true)]
async fn one_never_submitted_is_dead_after_the_margin_whatever_id_was_claimed() {
    for others in [0, 3] {
        let market = Market::new();
        let (world, (signed, payment)) = (&market.world, market.hand_over(&usdc(), "kept").await);
        let sent = [signed.sent(), claiming(&signed, payment.id())];
        bustle(world, others).await;
        world.skip(PROVABLE - 1);
        assert_eq!(
            world.cluster.outcomes(&sent).await.unwrap(),
            [TxOutcome::Unseen, TxOutcome::Unseen]
        );
        world.skip(1);
        assert_eq!(
            world.cluster.outcomes(&sent).await.unwrap(),
            [TxOutcome::Dead, TxOutcome::Dead]
        );
        market.seller.settle(&payment).unwrap_err();
    }
}

#[tokio::test(start_paused = true)]
async fn a_true_claim_saves_the_scan_and_a_false_one_hides_nothing() {
    let market = Market::new();
    let (world, (signed, payment)) = (&market.world, market.hand_over(&usdc(), "paid").await);
    let id = market.seller.settle(&payment).unwrap();
    world.skip(PROVABLE);
    for (claimed, scans) in [(id, false), (Signature::from([7; 64]), true)] {
        let outcomes = world.cluster.outcomes(&[claiming(&signed, claimed)]).await.unwrap();
        assert_eq!(settled_as(&outcomes[0]), Some(id));
        assert_eq!(!world.first.params(List).is_empty(), scans);
    }
}

#[tokio::test(start_paused = true)]
async fn one_that_lands_and_fails_is_reported_under_its_id() {
    let market = Market::new();
    let (world, (signed, payment)) = (&market.world, market.hand_over(&usdc(), "bounced").await);
    let everything = world.units(&usdc(), world.payer);
    world.pay(&world.quote(Some(&usdc()), everything, stranger()).await.unwrap()).await;
    let config = RpcSendTransactionConfig { skip_preflight: true, ..Default::default() };
    let client = world.sandbox.client();
    let id = client.send_transaction_with_config(payment.transaction(), config).await.unwrap();
    assert!(matches!(outcome(&world.cluster, &signed).await, TxOutcome::Seen(_)));
    world.skip(PROVABLE);
    let outcome = outcome(&world.cluster, &signed).await;
    assert!(
        matches!(outcome, TxOutcome::Failed { transaction, .. } if transaction == id),
        "{outcome:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn one_scan_serves_every_open_purchase_and_reads_each_transaction_once() {
    let market = Market::new();
    let (mut sent, mut ids) = (Vec::new(), Vec::new());
    for n in 0..6 {
        let (signed, payment) = market.hand_over(&usdc(), &n.to_string()).await;
        sent.push(signed.sent());
        ids.push((n % 2 == 0).then(|| market.seller.settle(&payment).unwrap()));
    }
    let (cluster, tap) = (market.world.alone(), &market.world.first);
    for round in 1..=2 {
        let outcomes = cluster.outcomes(&sent).await.unwrap();
        assert_eq!(outcomes.iter().map(settled_as).collect::<Vec<_>>(), ids);
        assert_eq!((tap.params(List).len(), tap.params(GetTransaction).len()), (round, 3));
    }
}

#[tokio::test(start_paused = true)]
async fn a_busy_account_is_read_to_the_end_before_anything_is_called_dead() {
    let market = Market::new();
    let world = &market.world;
    let (first, first_payment) = market.hand_over(&usdc(), "first").await;
    let (last, last_payment) = market.hand_over(&usdc(), "last").await;
    let (kept, _) = market.hand_over(&usdc(), "kept").await;
    let first_id = market.seller.settle(&first_payment).unwrap();
    bustle(world, 260).await;
    let last_id = market.seller.settle(&last_payment).unwrap();
    world.skip(PROVABLE);

    let (cluster, sent) = (world.alone(), [first.sent(), last.sent(), kept.sent()]);
    let outcomes = cluster.outcomes(&sent).await.unwrap();
    assert_eq!(settled_as(&outcomes[0]), Some(first_id), "it is on the second page");
    assert_eq!(
        outcomes[1..],
        [TxOutcome::Unseen, TxOutcome::Unseen],
        "one scan reads only so many"
    );
    let outcomes = cluster.outcomes(&sent).await.unwrap();
    assert_eq!((settled_as(&outcomes[1]), &outcomes[2]), (Some(last_id), &TxOutcome::Dead));
}

#[tokio::test(start_paused = true)]
async fn a_node_that_cannot_show_a_payment_never_calls_it_dead() {
    let doubt = |reason| TxOutcome::Undecidable { reason };
    let cases: [(Trouble, TxOutcome); 6] = [
        (|tap| tap.edit(List, |page| *page = json!([])), doubt(Indeterminate::NoAddressHistory)),
        (|tap| tap.refuse(List, -32011), doubt(Indeterminate::NoAddressHistory)),
        (|tap| tap.refuse(List, -32601), doubt(Indeterminate::NoAddressHistory)),
        (|tap| tap.refuse(List, -32016), TxOutcome::Unseen),
        (
            |tap| tap.edit(GetTransaction, |it| *it = Value::Null),
            doubt(Indeterminate::HistoryIncomplete),
        ),
        (
            |tap| {
                tap.rewrite(|request, answer| match request {
                    List => Ok(json!([])),
                    RpcRequest::GetFirstAvailableBlock => Ok(json!(u32::MAX)),
                    _ => Ok(answer),
                });
            },
            doubt(Indeterminate::HistoryPruned),
        ),
    ];
    let market = Market::new();
    let (world, (signed, payment)) = (&market.world, market.hand_over(&usdc(), "paid").await);
    let id = market.seller.settle(&payment).unwrap();
    world.skip(PROVABLE);
    for (row, (trouble, expected)) in cases.into_iter().enumerate() {
        trouble(&world.first);
        assert_eq!(outcome(&world.alone(), &signed).await, expected, "row {row}");
        assert_eq!(settled_as(&outcome(&world.cluster, &signed).await), Some(id), "row {row}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_node_that_lists_only_from_the_minimum_slot_hides_nothing() {
    let market = Market::new();
    let (world, (signed, payment)) = (&market.world, market.hand_over(&usdc(), "paid").await);
    let id = market.seller.settle(&payment).unwrap();
    world.skip(PROVABLE);
    bustle(world, 1).await;
    let requests = Arc::clone(&world.first.requests);
    world.first.edit(List, move |page| {
        let oldest = requests.lock().unwrap().last().unwrap().1[1]["minContextSlot"].as_u64();
        page.as_array_mut().unwrap().retain(|entry| entry["slot"].as_u64() >= oldest);
    });
    assert_eq!(settled_as(&outcome(&world.alone(), &signed).await), Some(id));
}

#[tokio::test(start_paused = true)]
async fn a_listing_that_runs_out_of_pages_is_taken_up_by_the_next() {
    // With one entry to a page, the 40 pages end before the payment's slots, or within them.
    for later in [45, 38] {
        let market = Market::new();
        let world = &market.world;
        let (paid, payment) = market.hand_over(&usdc(), "paid").await;
        let (kept, _) = market.hand_over(&usdc(), "kept").await;
        let id = market.seller.settle(&payment).unwrap();
        bustle(world, 4).await;
        world.skip(PROVABLE);
        bustle(world, later).await;
        world.first.edit(List, |page| page.as_array_mut().unwrap().truncate(1));

        let (cluster, sent) = (world.alone(), [paid.sent(), kept.sent()]);
        assert_eq!(
            cluster.outcomes(&sent).await.unwrap(),
            [TxOutcome::Unseen, TxOutcome::Unseen],
            "{later}"
        );
        let outcomes = cluster.outcomes(&sent).await.unwrap();
        assert_eq!(
            (settled_as(&outcomes[0]), &outcomes[1]),
            (Some(id), &TxOutcome::Dead),
            "{later}"
        );
    }
}
