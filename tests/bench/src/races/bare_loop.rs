//! The least that a program can do to pay: sign, send and confirm, with no checks and no record.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::try_join_all;
use serde_json::{Value, json};
use solana_sdk::hash::Hash;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::{Keypair, Signer};
use solana_sdk::transaction::Transaction;
use spl_associated_token_account_interface::address::get_associated_token_address;
use spl_token_interface::instruction::transfer_checked;

use super::IN_FLIGHT;
use crate::harness::{Node, USDC, USDC_DECIMALS};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Sends each of `amounts`, which must differ, and returns once all are confirmed. One request
/// gives the blockhash for all that are sent together, and one the status of all that are pending.
pub(super) fn pay(
    node: &Node,
    payer: &Keypair,
    payee: &Pubkey,
    mut amounts: impl Iterator<Item = u64>,
) -> Result<()> {
    let owner = payer.pubkey();
    let [from, to] = [&owner, payee].map(|it| get_associated_token_address(it, &USDC));
    let send = async |units, blockhash: Hash| {
        let program = spl_token_interface::ID;
        let transfer =
            [transfer_checked(&program, &from, &USDC, &to, &owner, &[], units, USDC_DECIMALS)?];
        let signed =
            Transaction::new_signed_with_payer(&transfer, Some(&owner), &[payer], blockhash);
        let bytes = BASE64_STANDARD.encode(bincode::serialize(&signed)?);
        node.ask("sendTransaction", json!([bytes, {"encoding": "base64", "skipPreflight": true}]))
            .await
    };

    node.runtime.block_on(async {
        let mut pending = Vec::new();
        loop {
            let next = Vec::from_iter(amounts.by_ref().take(IN_FLIGHT - pending.len()));
            if !next.is_empty() {
                let blockhash = blockhash(node).await?;
                pending.extend(try_join_all(next.into_iter().map(|it| send(it, blockhash))).await?);
            } else if pending.is_empty() {
                return Ok(());
            }
            tokio::time::sleep(POLL_INTERVAL).await;
            pending = unconfirmed(node, pending).await?;
        }
    })
}

async fn blockhash(node: &Node) -> Result<Hash> {
    let reply = node.ask("getLatestBlockhash", json!([{"commitment": "confirmed"}])).await?;
    Ok(reply["value"]["blockhash"].as_str().context("no blockhash")?.parse()?)
}

async fn unconfirmed(node: &Node, signatures: Vec<Value>) -> Result<Vec<Value>> {
    let reply = node.ask("getSignatureStatuses", json!([signatures])).await?;
    let mut left = Vec::new();
    for (at, signature) in signatures.into_iter().enumerate() {
        let status = &reply["value"][at];
        ensure!(status["err"].is_null(), "a transfer failed: {status}");
        if !matches!(status["confirmationStatus"].as_str(), Some("confirmed" | "finalized")) {
            left.push(signature);
        }
    }
    Ok(left)
}
