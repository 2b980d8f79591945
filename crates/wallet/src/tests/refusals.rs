use errors_core::ErrorCode;
use sandbox::TokenProgram;
use spl_token_interface::instruction::{AuthorityType, freeze_account, set_authority};

use super::*;
use crate::token::sol;

const TOKEN_PROGRAM: Pubkey = spl_token_interface::ID;

fn new_token(world: &World) -> Token {
    let token = Token::new("NEW", stranger(), 2);
    world.sandbox.create_mint(&token.mint, TokenProgram::Token, 2).unwrap();
    world.fund(&token, world.payer, 1_000);
    token
}

async fn freeze(world: &World, token: &Token, owner: Pubkey) -> Pubkey {
    let account = world.fund(token, owner, 0);
    world
        .run(
            &[freeze_account(&TOKEN_PROGRAM, &account, &token.mint, &world.payer, &[]).unwrap()],
            &[],
        )
        .await;
    account
}

#[tokio::test(start_paused = true)]
async fn recipients_that_would_lose_the_money_are_refused() {
    let world = World::new();
    let token = new_token(&world);
    let usdc_account = world.fund(&usdc(), stranger(), 0);
    let off_curve = Pubkey::find_program_address(&[b"vault"], &TOKEN_PROGRAM).0;
    let frozen_owner = stranger();
    let frozen_account = freeze(&world, &token, frozen_owner).await;
    let seller = Keypair::new();
    let sold = world.fund(&token, seller.address(), 0);
    let kind = AuthorityType::AccountOwner;
    let sale =
        set_authority(&TOKEN_PROGRAM, &sold, Some(&stranger()), kind, &seller.address(), &[]);
    world.run(&[sale.unwrap()], &[&seller]).await;

    for (asset, recipient, reason) in [
        (None, world.payer, "own_wallet"),
        (None, TOKEN_PROGRAM, "program"),
        (None, Pubkey::default(), "program"),
        (None, token.mint, "mint"),
        (None, usdc_account, "token_account"),
        (None, stranger(), "below_rent_minimum"),
        (Some(&token), world.payer, "own_wallet"),
        (Some(&token), world.fund(&token, world.payer, 0), "own_wallet"),
        (Some(&token), TOKEN_PROGRAM, "program"),
        (Some(&token), token.mint, "mint"),
        (Some(&token), usdc_account, "other_mint"),
        (Some(&token), off_curve, "off_curve"),
        (Some(&token), frozen_owner, "frozen"),
        (Some(&token), frozen_account, "frozen"),
        (Some(&token), seller.address(), "reassigned"),
    ] {
        let error = world.quote(asset, 1, recipient).await.unwrap_err();
        assert_eq!(error.code, ErrorCode::InvalidRecipient, "{reason}");
        assert_eq!(error.details["reason"], reason);
    }

    // A vault that exists can be paid, and any amount of SOL can go to an account that exists.
    world.set_lamports(off_curve, SOL);
    world.pay(&world.quote(Some(&token), 1, off_curve).await.unwrap()).await;
    world.pay(&world.quote(None, 1, off_curve).await.unwrap()).await;
}

#[tokio::test(start_paused = true)]
async fn the_least_first_payment_is_the_rent_minimum() {
    let (world, to) = (World::new(), stranger());
    let least = world.rent(0).await;
    assert!(world.quote(None, least - 1, to).await.unwrap_err().hint.contains(&sol(least)));
    world.pay(&world.quote(None, least, to).await.unwrap()).await;
}

#[tokio::test(start_paused = true)]
async fn an_asset_must_match_its_mint() {
    let world = World::new();
    let frozen = new_token(&world);
    freeze(&world, &frozen, world.payer).await;
    for (token, code, says) in [
        (Token::new("X", stranger(), 6), ErrorCode::ConfigValidationError, "does not exist"),
        (Token::new("X", world.payer, 6), ErrorCode::ConfigValidationError, "not a token mint"),
        (Token::new("X", usdc().mint, 9), ErrorCode::ConfigValidationError, "its mint has 6"),
        (frozen, ErrorCode::UnsupportedPayment, "the token account that would pay"),
    ] {
        let error = world.quote(Some(&token), 1, stranger()).await.unwrap_err();
        assert!(error.code == code && error.message.contains(says), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_shortfall_is_quoted_and_then_named_exactly() {
    let world = World::new();
    let (reserve, rent) = (world.rent(0).await, world.rent(165).await);
    for (lamports, token, units, required, available) in [
        (SOL / 2, None, SOL, "1.000005 SOL".to_owned(), "0.5 SOL"),
        (0, None, u64::MAX, "18446744073.709556615 SOL".to_owned(), "0 SOL"),
        (SOL, None, SOL - FEE - 1, sol(SOL - 1 + reserve), "1 SOL"),
        (SOL, Some(usdc()), 50_000_500_000, "50000.5 USDC".to_owned(), "50000 USDC"),
        (SOL / 1_000, Some(usdc()), 1, sol(rent + FEE), "0.001 SOL"),
    ] {
        world.set_lamports(world.payer, lamports);
        let quote = world.quote(token.as_ref(), units, stranger()).await.unwrap();
        let error = quote.check_funds().unwrap_err();
        assert_eq!(error.code, ErrorCode::InsufficientBalance);
        let details = ["required", "available", "network_fee"]
            .map(|key| error.details[key].as_str().unwrap());
        assert_eq!(details, [&required, available, "0.000005 SOL"]);
        assert!(error.hint.contains(&world.payer.to_string()));
    }
}

#[tokio::test(start_paused = true)]
async fn funds_that_go_after_the_quote_are_a_shortfall() {
    for (left, available) in
        [(0, "0 SOL"), (SOL / 2, "0.5 SOL"), (SOL + FEE + 1, "1.000005001 SOL")]
    {
        let world = World::new();
        let quote = world.quote(None, SOL, stranger()).await.unwrap();
        world.set_lamports(world.payer, left);
        let error = world.cluster.prepare(&quote, "memo").await.unwrap_err();
        assert_eq!(error.code, ErrorCode::InsufficientBalance);
        assert_eq!(error.details["available"], available);
    }
}

#[tokio::test(start_paused = true)]
async fn any_other_failure_in_simulation_has_its_reason_and_logs() {
    let (world, to) = (World::new(), stranger());
    let token = new_token(&world);
    let quote = world.quote(Some(&token), 1, to).await.unwrap();
    freeze(&world, &token, to).await;
    let error = world.cluster.prepare(&quote, "memo").await.unwrap_err();
    assert_eq!(error.code, ErrorCode::TransactionFailed);
    assert!(error.details["reason"].as_str().unwrap().contains("frozen"));
    assert!(error.details["logs"].to_string().contains("custom program error: 0x11"));
    assert_eq!(error.details["tx_signature"], Value::Null);
}
