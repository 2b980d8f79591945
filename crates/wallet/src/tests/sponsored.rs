//! Building transfers whose fee a sponsor pays. The sandbox's seller is the judge of their form.

use base64::{Engine, prelude::BASE64_STANDARD};
use errors_core::ErrorCode;
use sandbox::{Payment, Seller, Terms, TokenProgram};
use serde_json::json;

use super::*;

const PRICE: u64 = 10_000;

/// A world with a seller in it.
pub(super) struct Market {
    pub(super) world: World,
    pub(super) seller: Seller,
}

impl Market {
    pub(super) fn new() -> Self {
        let world = World::new();
        Self { seller: Seller::new(&world.sandbox).unwrap(), world }
    }

    async fn prepare(&self, token: &Token, memo: &str, price: u64) -> Result<Unsigned> {
        let quote = self.world.quote(Some(token), PRICE, self.seller.address()).await?;
        let quote = quote.for_seller(Some(self.seller.fee_payer()), false)?;
        let layout = Layout::Exact { memo: memo.into(), price, limit_remainder: None };
        self.world.cluster.prepare_purchase(&quote, &layout).await
    }

    /// A payment that the seller holds, and has not submitted.
    pub(super) async fn hand_over(&self, token: &Token, memo: &str) -> (Signed, Payment) {
        let unsigned = self.prepare(token, memo, 1).await.unwrap();
        let signed = unsigned.sign(&self.world.key).await.unwrap();
        let terms = Terms::new(PRICE).with_mint(token.mint).with_memo(memo);
        let header = json!({
            "x402Version": 2,
            "accepted": self.seller.offer(&terms),
            "payload": { "transaction": BASE64_STANDARD.encode(signed.bytes()) },
        });
        let payment = self.seller.accept(&terms, BASE64_STANDARD.encode(header.to_string()));
        (signed, payment.unwrap())
    }

    fn token_2022(&self) -> Token {
        let token = Token::new("NEW", stranger(), 2);
        self.world.sandbox.create_mint(&token.mint, TokenProgram::Token2022, 2).unwrap();
        self.world.fund(&token, self.world.payer, 100 * PRICE);
        self.world.fund(&token, self.seller.address(), 0);
        token
    }
}

fn compute_limit(payment: &Payment) -> u32 {
    let data = &payment.transaction().message.instructions()[0].data;
    u32::from_le_bytes(*data.last_chunk().unwrap())
}

#[tokio::test(start_paused = true)]
async fn a_wallet_without_sol_pays_in_either_program_with_any_memo() {
    let market = Market::new();
    let Market { world, seller } = &market;
    world.set_lamports(world.payer, 0);
    let memos = ["0f".repeat(16), "m".repeat(256), "é".repeat(8), "請".repeat(2), "x".into()];
    for token in [usdc(), market.token_2022()] {
        for memo in &memos {
            let before = world.units(&token, seller.address());
            let (signed, payment) = market.hand_over(&token, memo).await;
            let id = seller.settle(&payment).unwrap();
            assert_eq!(world.units(&token, seller.address()) - before, PRICE);
            let outcome = outcome(&world.cluster, &signed).await;
            assert!(matches!(outcome, TxOutcome::Settled { transaction, .. } if transaction == id));
            assert_eq!(signed.fee(), 0);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_compute_limit_is_raised_only_for_a_transfer_that_needs_it() {
    let market = Market::new();
    let limit = async |memo: String| compute_limit(&market.hand_over(&usdc(), &memo).await.1);
    assert_eq!(limit("0f".repeat(16)).await, 20_000);
    // The memo program that mainnet runs charges for each character.
    assert!((60_000..100_000).contains(&limit("m".repeat(256)).await));

    let edit = |answer: &mut Value| answer["value"]["unitsConsumed"] = 99_000.into();
    market.world.first.edit(RpcRequest::SimulateTransaction, edit);
    let error = market.prepare(&usdc(), "m", 1).await.unwrap_err();
    assert_eq!(error.details["reason"], "compute_limit");
}

#[tokio::test(start_paused = true)]
async fn the_price_tells_equal_purchases_apart() {
    let market = Market::new();
    let hash = async |price| {
        let unsigned = market.prepare(&usdc(), "fixed", price).await.unwrap();
        unsigned.sign(&market.world.key).await.unwrap().message_hash()
    };
    assert_eq!(hash(1).await, hash(1).await);
    assert_ne!(hash(1).await, hash(2).await);
}

#[tokio::test(start_paused = true)]
async fn only_the_fee_payers_signature_of_this_message_is_its_id() {
    let market = Market::new();
    let (signed, payment) = market.hand_over(&usdc(), "one").await;
    let (_, other) = market.hand_over(&usdc(), "two").await;
    assert!(is_id_of(&payment.id(), signed.bytes()));
    for forged in [other.id(), signed.signature(), Signature::default(), [7; 64].into()] {
        assert!(!is_id_of(&forged, signed.bytes()));
    }
    assert!(!is_id_of(&payment.id(), b"no transaction"));
}

#[tokio::test(start_paused = true)]
async fn what_a_sponsor_could_not_settle_is_refused_unsigned() {
    use ErrorCode::{InsufficientBalance, InvalidRecipient, UnsupportedPayment as Unsupported};
    let Market { world, seller } = &Market::new();
    let (token, shop, sponsor) = (usdc(), seller.address(), seller.fee_payer());
    let (usdc, till) = (Some(&token), world.fund(&token, shop, 0));
    for (token, units, to, fee_payer, memo, code, says) in [
        (usdc, 1, shop, world.payer, "m", Unsupported, "is this wallet"),
        (usdc, 1, shop, till, "m", Unsupported, "own accounts"),
        (usdc, 1, shop, stranger(), "m", Unsupported, "cannot pay the network fee"),
        (None, u64::MAX, shop, sponsor, "m", InsufficientBalance, "for its amount"),
        (usdc, 1, stranger(), sponsor, "m", InvalidRecipient, "no account for this token"),
        (usdc, 1, till, sponsor, "m", InvalidRecipient, "is a token account"),
        (usdc, u64::MAX, shop, sponsor, "m", InsufficientBalance, "has 50000 USDC"),
    ] {
        let quote = world.quote(token, units, to).await.unwrap();
        let layout = Layout::Exact { memo: memo.into(), price: 1, limit_remainder: None };
        let prepared = async {
            world
                .cluster
                .prepare_purchase(&quote.for_seller(Some(fee_payer), false)?, &layout)
                .await
        };
        let error = prepared.await.unwrap_err();
        assert!(error.code == code && error.message.contains(says), "{says}: {error}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_genesis_hash_is_the_clusters() {
    let world = World::new();
    world.first.go_down();
    assert_eq!(world.cluster.genesis().await.unwrap(), world.sandbox.genesis_hash());
}

#[tokio::test(start_paused = true)]
async fn purchases_share_a_blockhash_for_fifteen_slots_or_two_seconds() {
    let Market { world, seller } = &Market::new();
    let cluster = world.alone();
    let last_height = async |after_millis, limit_remainder| {
        tokio::time::sleep(Duration::from_millis(after_millis)).await;
        let transfer = Transfer::new(Some(usdc()), PRICE, seller.address());
        let quote = cluster.quote(world.payer, &transfer).await.unwrap();
        let quote = quote.for_seller(Some(seller.fee_payer()), false).unwrap();
        let layout = Layout::Exact { memo: "memo".into(), price: 1, limit_remainder };
        let unsigned = cluster.prepare_purchase(&quote, &layout).await.unwrap();
        unsigned.sign(&world.key).await.unwrap().sent().last_valid_block_height
    };
    let first = last_height(0, None).await;
    world.skip(15);
    assert_eq!(last_height(500, None).await, first);
    world.skip(1);
    assert_eq!(last_height(500, None).await, first + 16);
    world.skip(1);
    assert_eq!(last_height(2000, None).await, first + 17);

    // Under a seller's memo it is always the newest.
    world.skip(1);
    assert_eq!(last_height(500, Some((7, 3))).await, first + 18);
}
