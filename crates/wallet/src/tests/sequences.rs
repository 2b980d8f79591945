//! Sequence accounts: the cluster lets one transaction of a payment succeed, and says which way.

use serde_json::json;
use solana_client::rpc_request::RpcRequest::*;

use super::outcomes::PROVABLE;
use super::*;
use crate::sequence::address;

const DEPOSIT: u64 = 890_880;
const VENDOR: Pubkey = Pubkey::new_from_array([7; 32]);

impl World {
    async fn sequenced(&self, closes: Option<&str>, opens: &str) -> Quote {
        let closes = closes.map(|seed| SequenceAccount::new(seed, DEPOSIT));
        self.quote(None, SOL, VENDOR).await.unwrap().with_sequence(closes, 0, opens)
    }

    /// One SOL for the vendor, signed and not sent.
    pub(super) async fn in_sequence(&self, closes: Option<&str>, opens: &str) -> Signed {
        self.sign(&self.sequenced(closes, opens).await, "memo").await
    }

    /// A world whose wallet has paid once, and has the account `first`.
    async fn started() -> Self {
        let world = Self::new();
        world.cluster.send(world.in_sequence(None, "first").await.bytes()).await.unwrap();
        world
    }

    async fn next_blockhash(&self) {
        self.skip(1);
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

fn keep_no_history(tap: &Tap) {
    tap.rewrite(|request, mut answer| {
        match request {
            GetSignatureStatuses => answer["value"].as_array_mut().unwrap().fill(Value::Null),
            GetSignaturesForAddress => answer = json!([]),
            _ => {}
        }
        Ok(answer)
    });
}

#[tokio::test(start_paused = true)]
async fn of_two_transactions_for_one_payment_only_one_succeeds_even_after_a_refill() {
    for (closes, refills) in [(None, false), (Some("first"), false), (Some("first"), true)] {
        let world = World::started().await;
        let one = world.in_sequence(closes, "second").await;
        world.next_blockhash().await;
        let other = world.in_sequence(closes, "second").await;

        world.cluster.send(one.bytes()).await.unwrap();
        if refills {
            world.set_lamports(address(&world.payer, "first"), DEPOSIT);
        }
        world.cluster.send(other.bytes()).await.unwrap();

        assert_eq!(
            (world.lamports(VENDOR), world.sandbox.transaction_count().unwrap()),
            (2 * SOL, 3)
        );
        // Its failure must not pass for the payment's.
        world.skip(PROVABLE);
        let disturbed = TxOutcome::Undecidable { reason: Indeterminate::SequenceDisturbed };
        assert_eq!(outcome(&world.alone(), &other).await, disturbed);
    }
}

#[tokio::test(start_paused = true)]
async fn the_accounts_decide_a_transfer_with_no_history() {
    for closes in [None, Some("first")] {
        let world = World::started().await;
        let signed = world.in_sequence(closes, "second").await;
        let lost = world.in_sequence(None, "other").await;
        world.cluster.send(signed.bytes()).await.unwrap();
        keep_no_history(&world.first);

        world.skip(PROVABLE - 1);
        let settled = outcome(&world.alone(), &signed).await;
        assert!(matches!(settled, TxOutcome::Settled { is_inferred: true, .. }), "{settled:?}");
        assert_eq!(outcome(&world.alone(), &lost).await, TxOutcome::Unseen);
        world.skip(1);
        assert_eq!(outcome(&world.alone(), &lost).await, TxOutcome::Dead);
    }
}

#[tokio::test(start_paused = true)]
async fn accounts_from_a_node_that_is_behind_prove_nothing() {
    let world = World::started().await;
    let signed = world.in_sequence(Some("first"), "second").await;
    world.skip(PROVABLE);
    let slot = signed.sent().slot;
    world.first.edit(GetMultipleAccounts, move |answer| answer["context"]["slot"] = json!(slot));

    assert_eq!(outcome(&world.alone(), &signed).await, TxOutcome::Unseen);
}

#[tokio::test(start_paused = true)]
async fn a_stranger_who_funds_the_next_account_does_not_make_it_paid() {
    let world = World::started().await;
    let signed = world.in_sequence(Some("first"), "second").await;
    world.set_lamports(address(&world.payer, "second"), DEPOSIT);
    world.skip(PROVABLE);

    let disturbed = TxOutcome::Undecidable { reason: Indeterminate::SequenceDisturbed };
    assert_eq!(outcome(&world.alone(), &signed).await, disturbed);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_prepared_on_accounts_that_have_moved() {
    let world = World::started().await;
    for (closes, opens) in [(Some("gone"), "second"), (None, "first")] {
        let quote = world.sequenced(closes, opens).await;
        let error = world.cluster.prepare(&quote, "another").await.unwrap_err();
        assert!(error.extension::<SequenceMoved>().is_some(), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn history_is_not_searched_while_a_transfer_can_land() {
    let world = World::new();
    let signed = world.in_sequence(None, "first").await;
    world.skip(100);

    assert_eq!(outcome(&world.alone(), &signed).await, TxOutcome::Unseen);

    let asked = world.first.params(GetSignatureStatuses);
    assert!(asked.iter().all(|params| params[1]["searchTransactionHistory"] == false));
    assert!(world.first.params(GetSignaturesForAddress).is_empty());
}
