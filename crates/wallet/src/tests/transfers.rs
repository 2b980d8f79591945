use errors_core::{Effect, ErrorCode};
use futures::future::join_all;
use serde_json::json;

use super::*;

#[tokio::test(start_paused = true)]
async fn sol_arrives_at_a_new_address() {
    let (world, to) = (World::new(), stranger());
    let receipt = world.pay(&world.quote(None, SOL / 10, to).await.unwrap()).await;
    assert_eq!((world.lamports(to), receipt.fee, receipt.rent), (100_000_000, FEE, 0));
}

#[tokio::test(start_paused = true)]
async fn a_token_account_is_created_once() {
    let (world, to) = (World::new(), stranger());
    for (rent, max_fee) in [(world.rent(165).await, 12_000), (0, 8_000)] {
        let quote = world.quote(Some(&usdc()), 4_020_000, to).await.unwrap();
        assert_eq!((quote.rent(), quote.max_fee(), quote.payee()), (rent, max_fee, to));
        assert_eq!(world.pay(&quote).await.rent, rent);
    }
    assert_eq!(world.units(&usdc(), to), 8_040_000);
}

#[tokio::test(start_paused = true)]
async fn no_rent_is_reported_when_someone_else_creates_the_account_first() {
    let (world, to) = (World::new(), stranger());
    let quote = world.quote(Some(&usdc()), 7, to).await.unwrap();
    world.fund(&usdc(), to, 0);
    assert_eq!((quote.rent() > 0, world.pay(&quote).await.rent), (true, 0));
}

#[tokio::test(start_paused = true)]
async fn a_token_account_is_paid_directly_and_its_owner_is_the_payee() {
    let (world, owner) = (World::new(), stranger());
    let quote = world.quote(Some(&usdc()), 7, world.fund(&usdc(), owner, 0)).await.unwrap();
    world.pay(&quote).await;
    assert_eq!((quote.payee(), world.units(&usdc(), owner)), (owner, 7));
}

#[tokio::test(start_paused = true)]
async fn the_wallet_can_be_emptied() {
    let world = World::new();
    world.pay(&world.quote(None, 100 * SOL - FEE, stranger()).await.unwrap()).await;
    assert_eq!(world.lamports(world.payer), 0);
}

#[tokio::test(start_paused = true)]
async fn the_priority_price_follows_the_market_up_to_the_cap() {
    for (recent, fee) in
        [(vec![], FEE), (vec![0, 30, 10, 20, 9_000], FEE + 2), (vec![u64::MAX], 7_000)]
    {
        let world = World::new();
        let recent: Value =
            recent.iter().map(|fee| json!({"slot": 1, "prioritizationFee": fee})).collect();
        world
            .first
            .edit(RpcRequest::GetRecentPrioritizationFees, move |answer| *answer = recent.clone());
        let quote = world.quote(None, SOL, stranger()).await.unwrap();
        assert_eq!((world.pay(&quote).await.fee, quote.max_fee()), (fee, 7_000));
    }
}

#[tokio::test(start_paused = true)]
async fn a_node_without_priority_fees_still_serves() {
    let world = World::new();
    world.first.refuse(RpcRequest::GetRecentPrioritizationFees, -32601);
    assert_eq!(world.quote(None, SOL, stranger()).await.unwrap().fee(), FEE);
    assert_eq!(world.second.total(), 0);
}

#[tokio::test(start_paused = true)]
async fn equal_payments_in_flight_all_land_and_share_their_lookups() {
    let (world, to) = (&World::new(), stranger());
    world.fund(&usdc(), to, 0);
    let sent = join_all((0..64).map(|n| async move {
        let quote = world.quote(Some(&usdc()), 1, to).await.unwrap();
        let signed = world.sign(&quote, &format!("payment-{n}")).await;
        world.cluster.send(signed.bytes()).await.unwrap();
        signed.sent()
    }))
    .await;
    world.skip(1);
    let outcomes = world.cluster.outcomes(&sent).await.unwrap();
    assert!(outcomes.iter().all(|outcome| matches!(outcome, TxOutcome::Settled { .. })));
    assert_eq!(world.units(&usdc(), to), 64);
    // Simulation and send for each; rent, price, blockhash, statuses, and two readings each of the
    // accounts and of the genesis hash for all.
    assert_eq!(world.first.total(), 64 * 2 + 8);
}

#[tokio::test(start_paused = true)]
async fn no_signature_leaves_before_the_send() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let world = World::new();
    let signed = world.signed().await;
    let simulated = &world.first.params(RpcRequest::SimulateTransaction)[0][0];
    let simulated = BASE64_STANDARD.decode(simulated.as_str().unwrap()).unwrap();
    assert_eq!((&simulated[1..65], &simulated[65..]), (&[0; 64][..], &signed.bytes()[65..]));
    assert_eq!(world.sandbox.transaction_count().unwrap(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_signature_by_another_key_is_refused() {
    let world = World::new();
    let quote = world.quote(None, SOL, stranger()).await.unwrap();
    let unsigned = world.cluster.prepare(&quote, "memo").await.unwrap();
    let error = unsigned.sign(&Keypair::new()).await.unwrap_err();
    assert_eq!((error.code, error.retryable), (ErrorCode::SignatureFailed, false));
    assert_eq!(error.details["signing_service"], "local");
}

#[tokio::test(start_paused = true)]
async fn a_stale_shared_blockhash_is_replaced() {
    let world = World::new();
    let old = world.signed().await;
    world.skip(200);
    assert_eq!(
        world.signed().await.sent().last_valid_block_height,
        old.sent().last_valid_block_height + 200
    );
    assert!(world.second.params(RpcRequest::SimulateTransaction).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_node_that_lacks_the_blockhash_is_not_a_failed_transaction() {
    let world = World::new();
    let quote = world.quote(None, SOL, stranger()).await.unwrap();
    world.first.edit(RpcRequest::SimulateTransaction, |answer| {
        answer["value"]["err"] = json!("BlockhashNotFound")
    });
    let error = world.alone().prepare(&quote, "memo").await.unwrap_err();
    assert_eq!((error.code, error.retryable), (ErrorCode::RpcError, true));
    world.cluster.prepare(&quote, "memo").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_resends_the_same_bytes_and_pays_once() {
    let (world, to) = (World::new(), stranger());
    let signed = world.sign(&world.quote(None, SOL, to).await.unwrap(), "memo").await;
    world.first.refuse(RpcRequest::SendTransaction, -32005);
    let error = world.alone().send(signed.bytes()).await.unwrap_err();
    assert_eq!((error.effect, error.retryable), (Effect::Unknown, true));
    assert_eq!(world.cluster.send(signed.bytes()).await.unwrap().name, "second");
    assert_eq!(world.lamports(to), SOL);
}

#[tokio::test(start_paused = true)]
async fn an_unexplained_rejection_is_a_duplicate_only_if_the_node_has_the_transaction() {
    let world = World::new();
    let (landed, expired) = (world.signed().await, world.signed().await);
    world.cluster.send(landed.bytes()).await.unwrap();
    world.skip(1);
    world.first.rewrite(|request, answer| match request {
        RpcRequest::SendTransaction => refusal(-32002),
        RpcRequest::GetSignatureStatuses => {
            Ok(json!({"context": answer["context"], "value": [null]}))
        }
        _ => Ok(answer),
    });
    assert_eq!(world.cluster.send(landed.bytes()).await.unwrap().name, "first");
    world.skip(200);
    assert_eq!(world.alone().send(expired.bytes()).await.unwrap_err().details["rpc_code"], -32002);
}

#[tokio::test(start_paused = true)]
async fn a_missing_account_holds_zero_and_an_outage_is_an_error() {
    let world = World::new();
    let tokens = [Token::new("NONE", stranger(), 2), usdc()];
    let ours = world.cluster.balances(world.payer, &tokens).await.unwrap();
    assert_eq!((ours.lamports, ours.tokens), (100 * SOL, vec![0, 50_000_000_000]));
    assert_eq!(world.first.params(RpcRequest::GetMultipleAccounts).len(), 1);
    assert_eq!(world.cluster.balances(stranger(), &[]).await.unwrap().lamports, 0);
    world.first.go_down();
    world.second.go_down();
    let error = world.cluster.balances(world.payer, &tokens).await.unwrap_err();
    assert_eq!(error.code, ErrorCode::NetworkError);
}
