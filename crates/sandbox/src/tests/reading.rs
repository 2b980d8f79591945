use serde_json::{Value, json};
use solana_client::{
    rpc_client::GetConfirmedSignaturesForAddress2Config as Paging,
    rpc_config::{RpcTransactionConfig, UiTransactionEncoding},
    rpc_request::RpcRequest,
};
use solana_commitment_config::CommitmentConfig;

use super::*;
use crate::{Executor, TokenProgram};

#[tokio::test]
async fn a_new_cluster_has_a_funded_wallet_and_is_read_without_loading_programs() {
    let executor = Executor::new();
    let sandbox = Sandbox::options().executor(executor.clone()).in_memory().unwrap();
    let (client, wallet, usdc) =
        (sandbox.client(), sandbox.keypair().pubkey(), sandbox.usdc_mint());

    assert_eq!(client.get_balance(&wallet).await.unwrap(), 100 * SOL);
    let holding = sandbox.fund_token_account(&wallet, &usdc, 0).unwrap();
    assert_eq!(client.get_token_account_balance(&holding).await.unwrap().ui_amount_string, "50000");
    let accounts = client.get_multiple_accounts(&[usdc, FRIEND]).await.unwrap();
    assert_eq!(accounts, [sandbox.account(&usdc).unwrap(), None]);
    assert_eq!(client.get_genesis_hash().await.unwrap(), sandbox.genesis_hash());
    assert_ne!(sandbox.genesis_hash(), still().genesis_hash());
    client.get_health().await.unwrap();
    client.get_version().await.unwrap();
    assert_eq!(client.get_first_available_block().await.unwrap(), 0);
    assert_eq!(client.get_recent_prioritization_fees(&[]).await.unwrap()[0].prioritization_fee, 0);
    assert_eq!(format!("{executor:?}"), "Executor { loaded: false }");

    assert!(client.get_account(&TokenProgram::Token.id()).await.unwrap().executable);
}

#[tokio::test]
async fn a_transaction_is_confirmed_at_once_and_finalized_eight_blocks_later() {
    let dial = Dial::default();
    let sandbox = dial.options().in_memory().unwrap();
    let (client, finalized) = (sandbox.client(), CommitmentConfig::finalized());
    let signature = client.request_airdrop(&FRIEND, SOL).await.unwrap();

    for (ms, confirmations) in [(0, Some(0)), (1599, Some(7)), (1600, None)] {
        dial.set(ms);
        let statuses = client.get_signature_statuses(&[signature]).await.unwrap();
        let status = statuses.value[0].as_ref().unwrap();
        let epoch = client.get_epoch_info_with_commitment(finalized).await.unwrap();
        let fetched = client.get_transaction(&signature, UiTransactionEncoding::Base64).await;

        assert_eq!(status.confirmations, confirmations);
        assert!(status.satisfies_commitment(CommitmentConfig::confirmed()));
        assert_eq!(epoch.absolute_slot >= status.slot, confirmations.is_none());
        assert_eq!(fetched.is_ok(), confirmations.is_none());
    }
}

#[tokio::test]
async fn a_landed_transaction_comes_back_whole() {
    let sandbox = still();
    let (wallet, usdc) = (sandbox.keypair().pubkey(), sandbox.usdc_mint());
    let [from, to] = [wallet, FRIEND].map(|o| sandbox.fund_token_account(&o, &usdc, 0).unwrap());
    let id = TokenProgram::Token.id();
    let transfer = spl_token_interface::instruction::transfer(&id, &from, &to, &wallet, &[], 5);
    let transaction = sign(&sandbox, &[transfer.unwrap()]).await;
    send(&sandbox, &transaction).await.unwrap();
    let fetch = async |encoding| {
        let config = RpcTransactionConfig {
            encoding: Some(encoding),
            commitment: Some(CommitmentConfig::confirmed()),
            max_supported_transaction_version: Some(1),
        };
        let client = sandbox.client();
        let found = client.get_transaction_with_config(&transaction.signatures[0], config).await;
        found.unwrap().transaction
    };

    let binary = fetch(UiTransactionEncoding::Base64).await;
    let json = json!(fetch(UiTransactionEncoding::Json).await);

    assert_eq!(binary.transaction.decode().unwrap(), transaction.clone().into());
    let meta = binary.meta.unwrap();
    assert_eq!((meta.fee, meta.pre_balances[0] - meta.post_balances[0]), (FEE, FEE));
    assert_eq!(json["transaction"]["message"]["accountKeys"][0], wallet.to_string());
    for (side, amount) in [("preTokenBalances", "0"), ("postTokenBalances", "0.000005")] {
        let mut balances = json["meta"][side].as_array().unwrap().iter();
        let friends = balances.find(|balance| balance["owner"] == FRIEND.to_string()).unwrap();
        assert_eq!(friends["uiTokenAmount"]["uiAmountString"], amount);
    }
}

#[tokio::test]
async fn an_addresss_history_pages_from_the_newest() {
    let sandbox = still();
    let mut sent = Vec::new();
    for n in 0..5 {
        let transaction = sign(&sandbox, &[pay(&sandbox, SOL), memo(&format!("n{n}"))]).await;
        sent.push(sandbox.client().send_transaction(&transaction).await.unwrap());
        sandbox.client().request_airdrop(&Pubkey::new_unique(), SOL).await.unwrap();
    }
    for (before, until, limit, expected) in [
        (None, None, Some(2), &[4, 3][..]),
        (Some(sent[3]), None, None, &[2, 1, 0]),
        (Some(sent[4]), Some(sent[1]), None, &[3, 2]),
    ] {
        let paging =
            Paging { before, until, limit, commitment: Some(CommitmentConfig::confirmed()) };
        let page = sandbox.client().get_signatures_for_address_with_config(&FRIEND, paging).await;

        let memos: Vec<_> = page.unwrap().into_iter().filter_map(|entry| entry.memo).collect();
        assert_eq!(memos, expected.iter().map(|n| format!("[2] n{n}")).collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn bad_requests_get_a_nodes_codes() {
    let client = still().client();
    let friend = FRIEND.to_string();
    for (request, params, expected) in [
        (RpcRequest::GetVoteAccounts, Value::Null, -32601),
        (RpcRequest::GetBalance, Value::Null, -32602),
        (RpcRequest::GetBalance, json!(["not an address"]), -32602),
        (RpcRequest::GetBalance, json!([friend, { "minContextSlot": 1_000_000 }]), -32016),
        (RpcRequest::GetMultipleAccounts, json!([vec![&friend; 101]]), -32602),
        (RpcRequest::GetTokenAccountBalance, json!([friend]), -32602),
        (RpcRequest::GetMinimumBalanceForRentExemption, json!([u64::MAX]), -32602),
        (RpcRequest::SendTransaction, json!(["AAAA", { "encoding": "base64" }]), -32602),
        (RpcRequest::SendTransaction, json!(["2".repeat(1_000_000)]), -32602),
    ] {
        let error = client.send::<Value>(request, params).await.unwrap_err();
        assert_eq!(code(&error), expected, "{request}");
    }
}
