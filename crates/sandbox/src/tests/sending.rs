use solana_client::rpc_config::RpcSimulateTransactionConfig;
use solana_commitment_config::CommitmentConfig;
use solana_compute_budget_interface::ComputeBudgetInstruction as Budget;
use solana_sdk::{hash::Hash, instruction::InstructionError, signature::Keypair};
use spl_associated_token_account_interface::{
    address::get_associated_token_address_with_program_id,
    instruction::create_associated_token_account_idempotent,
};
use spl_token_2022_interface::instruction::transfer_checked;

use super::*;
use crate::{Executor, TokenProgram};

#[tokio::test]
async fn both_token_programs_pay_a_recipient_who_has_no_account() {
    for program in [TokenProgram::Token, TokenProgram::Token2022] {
        let (sandbox, mint, id) = (still(), Pubkey::new_unique(), program.id());
        let wallet = sandbox.keypair().pubkey();
        sandbox.create_mint(&mint, program, 6).unwrap();
        let from = sandbox.fund_token_account(&wallet, &mint, 5_000_000).unwrap();
        let to = get_associated_token_address_with_program_id(&FRIEND, &mint, &id);
        let instructions = [
            create_associated_token_account_idempotent(&wallet, &FRIEND, &mint, &id),
            transfer_checked(&id, &from, &mint, &to, &wallet, &[], 4_020_000, 6).unwrap(),
            memo("invoice"),
        ];

        send(&sandbox, &sign(&sandbox, &instructions).await).await.unwrap();

        let client = sandbox.client();
        let received = client.get_token_account_balance(&to).await.unwrap();
        assert_eq!((&*received.amount, &*received.ui_amount_string), ("4020000", "4.02"));
        assert_eq!(sandbox.token_balance(&wallet, &mint).unwrap(), 980_000);
        let size = sandbox.account(&to).unwrap().unwrap().data.len();
        let rent = client.get_minimum_balance_for_rent_exemption(size).await.unwrap();
        assert_eq!(sandbox.balance(&wallet).unwrap(), 100 * SOL - FEE - rent);
    }
}

#[tokio::test]
async fn a_priority_fee_is_charged_on_the_units_requested_even_for_a_failure() {
    for (lamports, moved) in [(SOL, SOL), (101 * SOL, 0)] {
        let sandbox = still();
        let instructions = [
            Budget::set_compute_unit_limit(50_000),
            Budget::set_compute_unit_price(2_000_000),
            pay(&sandbox, lamports),
        ];
        force(&sandbox, &sign(&sandbox, &instructions).await).await.unwrap().ok();

        let left = sandbox.balance(&sandbox.keypair().pubkey()).unwrap();
        assert_eq!(left, 100 * SOL - moved - FEE - 100_000);
    }
}

#[tokio::test]
async fn a_failure_is_free_at_preflight_and_costs_its_fee_without_it() {
    let sandbox = still();
    let cases = [
        (
            vec![pay(&sandbox, SOL), pay(&sandbox, 100 * SOL)],
            TransactionError::InstructionError(1, InstructionError::Custom(1)),
        ),
        (vec![pay(&sandbox, 1)], TransactionError::InsufficientFundsForRent { account_index: 1 }),
        (
            vec![Instruction::new_with_bytes(FRIEND, &[], vec![])],
            TransactionError::InvalidProgramForExecution,
        ),
    ];
    for (instructions, error) in cases {
        let wallet = sandbox.keypair().pubkey();
        let before = sandbox.balance(&wallet).unwrap();
        let transaction = sign(&sandbox, &instructions).await;

        assert_eq!(send(&sandbox, &transaction).await, Err(error.clone()));
        assert_eq!(sandbox.balance(&wallet).unwrap(), before);

        assert_eq!(force(&sandbox, &transaction).await, Some(Err(error)));
        assert_eq!(send(&sandbox, &transaction).await, Err(TransactionError::AlreadyProcessed));
        assert_eq!(sandbox.balance(&wallet).unwrap(), before - FEE);
        assert_eq!(sandbox.balance(&FRIEND).unwrap(), 0);
    }
}

#[tokio::test]
async fn a_payer_who_cannot_pay_the_fee_lands_nothing() {
    let sandbox = still();
    let blockhash = sandbox.client().get_latest_blockhash().await.unwrap();
    let floor = sandbox.client().get_minimum_balance_for_rent_exemption(0).await.unwrap();
    for (lamports, error) in [
        (0, TransactionError::AccountNotFound),
        (FEE - 1, TransactionError::InsufficientFundsForFee),
        (floor + FEE - 1, TransactionError::InsufficientFundsForRent { account_index: 0 }),
    ] {
        let payer = Keypair::new();
        let address = payer.pubkey();
        sandbox.airdrop(&address, lamports).unwrap();
        let transaction =
            Transaction::new_signed_with_payer(&[memo("x")], Some(&address), &[payer], blockhash);

        assert_eq!(send(&sandbox, &transaction).await, Err(error));
        assert_eq!(force(&sandbox, &transaction).await, None);
        assert_eq!(sandbox.balance(&address).unwrap(), lamports);
    }
}

#[tokio::test]
async fn a_message_lands_once_however_much_follows_it() {
    let sandbox = still();
    let first = sign(&sandbox, &[pay(&sandbox, SOL)]).await;
    send(&sandbox, &first).await.unwrap();
    for n in 1..=40 {
        send(&sandbox, &sign(&sandbox, &[pay(&sandbox, n)]).await).await.unwrap();
    }
    for blocks in [0, 1000] {
        sandbox.skip_blocks(blocks).unwrap();
        assert_eq!(send(&sandbox, &first).await, Err(TransactionError::AlreadyProcessed));
        assert_eq!(force(&sandbox, &first).await, Some(Ok(())));
    }
    assert_eq!(sandbox.balance(&FRIEND).unwrap(), SOL + 820);
}

#[tokio::test]
async fn a_transaction_can_land_one_block_past_its_last_valid_height() {
    for (past, valid, lands) in [(0, true, true), (1, false, true), (2, false, false)] {
        let (sandbox, confirmed) = (still(), CommitmentConfig::confirmed());
        let client = sandbox.client();
        let (hash, last) = client.get_latest_blockhash_with_commitment(confirmed).await.unwrap();
        let transaction = sign(&sandbox, &[pay(&sandbox, SOL)]).await;

        sandbox.skip_blocks(150 + past).unwrap();

        assert_eq!(client.get_block_height().await.unwrap(), last + past);
        assert_eq!(client.is_blockhash_valid(&hash, confirmed).await.unwrap(), valid);
        assert_eq!(force(&sandbox, &transaction).await, lands.then_some(Ok(())));
    }
}

#[tokio::test]
async fn a_blockhash_must_be_this_clusters_and_known_at_the_preflight_commitment() {
    let sandbox = still();
    let mut transaction = sign(&sandbox, &[pay(&sandbox, SOL)]).await;
    let finalized = RpcSendTransactionConfig {
        preflight_commitment: Some(CommitmentConfig::finalized().commitment),
        ..RpcSendTransactionConfig::default()
    };
    let early = sandbox.client().send_transaction_with_config(&transaction, finalized).await;
    let not_found = TransactionError::BlockhashNotFound;
    assert_eq!(early.unwrap_err().get_transaction_error(), Some(not_found.clone()));

    transaction.sign(&[sandbox.keypair()], still().client().get_latest_blockhash().await.unwrap());
    assert_eq!(send(&sandbox, &transaction).await, Err(not_found));
}

#[tokio::test]
async fn a_bad_signature_moves_nothing() {
    let sandbox = still();
    let mut transaction = sign(&sandbox, &[pay(&sandbox, SOL)]).await;
    transaction.signatures[0] = Keypair::new().sign_message(&transaction.message_data());

    let error = sandbox.client().send_transaction(&transaction).await.unwrap_err();

    assert_eq!(code(&error), -32003);
    assert_eq!(force(&sandbox, &transaction).await, None);
    assert_eq!(sandbox.balance(&FRIEND).unwrap(), 0);
}

#[tokio::test]
async fn a_simulation_needs_no_signature_and_changes_nothing() {
    let sandbox = still();
    let wallet = sandbox.keypair().pubkey();
    let unsigned = Transaction::new_with_payer(&[pay(&sandbox, SOL)], Some(&wallet));
    assert_eq!(unsigned.message.recent_blockhash, Hash::default());
    let config = RpcSimulateTransactionConfig {
        replace_recent_blockhash: true,
        ..RpcSimulateTransactionConfig::default()
    };

    let result = sandbox.client().simulate_transaction_with_config(&unsigned, config).await;

    let result = result.unwrap().value;
    assert_eq!((result.err, result.units_consumed, result.fee), (None, Some(150), Some(FEE)));
    assert!(result.replacement_blockhash.is_some());
    assert_eq!(result.logs.unwrap().len(), 2);
    assert_eq!(sandbox.balance(&wallet).unwrap(), 100 * SOL);
}

#[tokio::test]
async fn equal_airdrops_both_arrive() {
    let sandbox = still();
    for _ in 0..2 {
        let signature = sandbox.client().request_airdrop(&FRIEND, SOL).await.unwrap();
        assert!(sandbox.client().confirm_transaction(&signature).await.unwrap());
    }
    assert_eq!(sandbox.balance(&FRIEND).unwrap(), 2 * SOL);
}

#[tokio::test]
async fn sandboxes_that_share_a_seed_and_an_executor_repeat_each_other_and_share_no_state() {
    let options = Dial::default().options().seed(1).executor(Executor::new());
    let mut signatures = Vec::new();
    for _ in 0..2 {
        let sandbox = options.in_memory().unwrap();
        // Too little for a new account, so it would succeed only on the other sandbox's leftovers.
        assert!(send(&sandbox, &sign(&sandbox, &[pay(&sandbox, 1)]).await).await.is_err());
        for lamports in [SOL, 1] {
            let transaction = sign(&sandbox, &[pay(&sandbox, lamports)]).await;
            send(&sandbox, &transaction).await.unwrap();
            signatures.push(transaction.signatures[0]);
        }
        assert_eq!(sandbox.balance(&FRIEND).unwrap(), SOL + 1);
    }
    assert_eq!(signatures[..2], signatures[2..]);
}
