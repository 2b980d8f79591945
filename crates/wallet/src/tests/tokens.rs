//! Token-2022 and its extensions, on mints that the real program made.

use errors_core::ErrorCode;
use solana_sdk::instruction::Instruction;
use solana_system_interface::instruction::create_account;
use spl_associated_token_account_interface::instruction::create_associated_token_account;
use spl_token_2022_interface::extension::{
    ExtensionType, default_account_state, interest_bearing_mint, memo_transfer, pausable,
    scaled_ui_amount, transfer_fee, transfer_hook,
};
use spl_token_2022_interface::state::{AccountState, Mint};
use spl_token_2022_interface::{ID, instruction};

use super::*;
use crate::associated::Associated;

#[derive(Debug, Clone, Copy)]
enum With {
    Nothing,
    Fee(u16),
    Hook(Option<Pubkey>),
    Pausable,
    FrozenByDefault,
    NonTransferable,
    Scaled,
    Interest,
}

impl With {
    fn extension(self, mint: &Pubkey, boss: &Pubkey) -> Option<(ExtensionType, Instruction)> {
        use default_account_state::instruction::initialize_default_account_state as default_state;
        use transfer_fee::instruction::initialize_transfer_fee_config as fee_config;
        let (kind, initialize) = match self {
            Self::Nothing => return None,
            Self::Fee(points) => (
                ExtensionType::TransferFeeConfig,
                fee_config(&ID, mint, Some(boss), None, points, 9),
            ),
            Self::Hook(program) => (
                ExtensionType::TransferHook,
                transfer_hook::instruction::initialize(&ID, mint, Some(*boss), program),
            ),
            Self::Scaled => (
                ExtensionType::ScaledUiAmount,
                scaled_ui_amount::instruction::initialize(&ID, mint, Some(*boss), 2.0),
            ),
            Self::Interest => (
                ExtensionType::InterestBearingConfig,
                interest_bearing_mint::instruction::initialize(&ID, mint, Some(*boss), 500),
            ),
            Self::Pausable => {
                (ExtensionType::Pausable, pausable::instruction::initialize(&ID, mint, boss))
            }
            Self::FrozenByDefault => (
                ExtensionType::DefaultAccountState,
                default_state(&ID, mint, &AccountState::Frozen),
            ),
            Self::NonTransferable => (
                ExtensionType::NonTransferable,
                instruction::initialize_non_transferable_mint(&ID, mint),
            ),
        };
        Some((kind, initialize.unwrap()))
    }
}

async fn create(world: &World, with: With) -> Token {
    let key = Keypair::new();
    let (mint, payer) = (key.address(), &world.payer);
    let (kind, initialize) = with.extension(&mint, payer).unzip();
    let size = ExtensionType::try_calculate_account_len::<Mint>(kind.as_slice()).unwrap();
    let mut steps = vec![create_account(payer, &mint, world.rent(size).await, size as u64, &ID)];
    steps.extend(initialize);
    steps.push(instruction::initialize_mint2(&ID, &mint, payer, Some(payer), 2).unwrap());
    world.run(&steps, &[&key]).await;
    Token::new("NEW", mint, 2)
}

async fn create_funded(world: &World, with: With) -> Token {
    let token = create(world, with).await;
    let (mint, payer) = (&token.mint, &world.payer);
    let account = Associated::of(payer, mint).under(&ID);
    let fund = instruction::mint_to(&ID, mint, &account, payer, &[], 1_000).unwrap();
    world.run(&[create_associated_token_account(payer, payer, mint, &ID), fund], &[]).await;
    token
}

#[tokio::test(start_paused = true)]
async fn the_quoted_rent_is_what_the_new_account_costs() {
    let world = World::new();
    for with in [With::Nothing, With::Fee(0), With::Hook(None), With::Pausable] {
        let (token, to) = (create_funded(&world, with).await, stranger());
        let quote = world.quote(Some(&token), 250, to).await.unwrap();
        assert_eq!(world.pay(&quote).await.rent, quote.rent(), "{with:?}");
        assert_eq!(world.cluster.balances(to, &[token]).await.unwrap().tokens, [250]);
    }
}

#[tokio::test(start_paused = true)]
async fn mints_that_cannot_deliver_the_amount_are_refused() {
    let world = World::new();
    for (with, code, says) in [
        (With::Fee(50), ErrorCode::UnsupportedPayment, "takes a fee"),
        (With::Hook(Some(stranger())), ErrorCode::UnsupportedPayment, "transfer hook"),
        (With::NonTransferable, ErrorCode::UnsupportedPayment, "does not allow"),
        (With::Scaled, ErrorCode::UnsupportedPayment, "scales amounts"),
        (With::Interest, ErrorCode::UnsupportedPayment, "adds interest"),
        (With::FrozenByDefault, ErrorCode::InvalidRecipient, "freezes new"),
    ] {
        let error =
            world.quote(Some(&create(&world, with).await), 1, stranger()).await.unwrap_err();
        assert!(error.code == code && error.message.contains(says), "{error}");
    }
    let token = create(&world, With::Pausable).await;
    world
        .run(&[pausable::instruction::pause(&ID, &token.mint, &world.payer, &[]).unwrap()], &[])
        .await;
    assert!(world.quote(Some(&token), 1, stranger()).await.unwrap_err().message.contains("paused"));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_transfer_fee_counts_until_its_last_epoch_ends() {
    let world = World::new();
    let token = create(&world, With::Fee(50)).await;
    let cancel =
        transfer_fee::instruction::set_transfer_fee(&ID, &token.mint, &world.payer, &[], 0, 0);
    world.run(&[cancel.unwrap()], &[]).await;
    let error = world.quote(Some(&token), 1, stranger()).await.unwrap_err();
    assert_eq!(error.code, ErrorCode::UnsupportedPayment);
    // A change of fee takes two epochs, and the sandbox's first never ends.
    world.first.edit(RpcRequest::GetEpochInfo, |answer| answer["epoch"] = 2.into());
    world.quote(Some(&token), 1, stranger()).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_account_that_requires_a_memo_is_paid() {
    let (world, payee) = (World::new(), Keypair::new());
    let (token, owner) = (create_funded(&world, With::Nothing).await, payee.address());
    let account = Associated::of(&owner, &token.mint).under(&ID);
    let steps = [
        create_associated_token_account(&world.payer, &owner, &token.mint, &ID),
        instruction::reallocate(
            &ID,
            &account,
            &world.payer,
            &owner,
            &[],
            &[ExtensionType::MemoTransfer],
        )
        .unwrap(),
        memo_transfer::instruction::enable_required_transfer_memos(&ID, &account, &owner, &[])
            .unwrap(),
    ];
    world.run(&steps, &[&payee]).await;
    world.pay(&world.quote(Some(&token), 5, owner).await.unwrap()).await;
    assert_eq!(world.units(&token, owner), 5);
}
