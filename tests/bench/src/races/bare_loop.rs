//! The least that a program can do to pay: sign, send and confirm, with no policy and no record.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::try_join_all;
use serde_json::{Value, json};
use solana_sdk::hash::Hash;
use solana_sdk::instruction::Instruction;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::{Keypair, Signer};
use solana_sdk::transaction::Transaction;
use solana_system_interface::instruction::{create_account_with_seed, transfer_with_seed};
use solana_system_interface::program::ID as SYSTEM;
use spl_associated_token_account_interface::address::get_associated_token_address;
use spl_memo_interface::instruction::build_memo;
use spl_token_interface::instruction::transfer_checked;
use tokio::sync::oneshot;

use super::IN_FLIGHT;
use crate::harness::{Node, USDC, USDC_DECIMALS};

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const BLOCKHASH_LIFETIME: Duration = Duration::from_millis(250);
/// The rent minimum of an account with no data.
const DEPOSIT: u64 = 890_880;

/// What the node is asked to do for each payment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Guards {
    /// To execute a transfer.
    None,
    /// To simulate and then execute one that has a memo and moves a sequence account, as Bursar's do.
    OnTheCluster,
}

struct Loop<'a> {
    node: &'a Node,
    payer: &'a Keypair,
    payee: &'a Pubkey,
    guards: Guards,
    blockhash: Cell<(Hash, Instant)>,
    /// Each signature, and who waits for it to be confirmed.
    pending: RefCell<Vec<(Value, oneshot::Sender<()>)>>,
}

/// Sends each of `amounts`, which must differ, and returns once all are confirmed. All that are in
/// flight share the blockhash, and one request for their statuses.
pub(super) fn pay(
    node: &Node,
    (payer, payee): (&Keypair, &Pubkey),
    guards: Guards,
    amounts: impl Iterator<Item = u64>,
) -> Result<()> {
    node.runtime.block_on(async {
        let (blockhash, pending) = (blockhash(node).await?.into(), RefCell::default());
        let (shared, amounts) =
            (Loop { node, payer, payee, guards, blockhash, pending }, RefCell::new(amounts));
        let one_by_one = async |_| {
            let (next, mut last) = (|| amounts.borrow_mut().next(), None);
            while let Some(units) = next() {
                shared.transfer(units, last.replace(units)).await?;
            }
            anyhow::Ok(())
        };
        tokio::select! {
            paid = try_join_all((0..IN_FLIGHT).map(one_by_one)) => paid.map(drop),
            fault = shared.poll() => fault,
        }
    })
}

impl Loop<'_> {
    /// An amount is also the seed of its sequence account, which the next transfer closes.
    async fn transfer(&self, units: u64, last: Option<u64>) -> Result<()> {
        let (instructions, owner) = (self.instructions(units, last)?, self.payer.pubkey());
        let blockhash = self.blockhash.get().0;
        let signed = Transaction::new_signed_with_payer(
            &instructions,
            Some(&owner),
            &[self.payer],
            blockhash,
        );
        let bytes = BASE64_STANDARD.encode(bincode::serialize(&signed)?);
        if self.guards == Guards::OnTheCluster {
            let config = json!({"encoding": "base64", "commitment": "confirmed"});
            let trial = self.node.ask("simulateTransaction", json!([bytes, config])).await?;
            ensure!(trial["value"]["err"].is_null(), "a simulation failed: {trial}");
        }
        let config = json!({"encoding": "base64", "skipPreflight": true});
        let signature = self.node.ask("sendTransaction", json!([bytes, config])).await?;
        let (waiter, confirmed) = oneshot::channel();
        self.pending.borrow_mut().push((signature, waiter));
        Ok(confirmed.await?)
    }

    fn instructions(&self, units: u64, last: Option<u64>) -> Result<Vec<Instruction>> {
        let (owner, mut instructions) = (&self.payer.pubkey(), Vec::new());
        if self.guards == Guards::OnTheCluster {
            let account = |seed: &str| Pubkey::create_with_seed(owner, seed, &SYSTEM);
            if let Some(seed) = last.map(|it| it.to_string()) {
                instructions.push(transfer_with_seed(
                    &account(&seed)?,
                    owner,
                    seed,
                    &SYSTEM,
                    owner,
                    DEPOSIT,
                ));
            }
            let seed = &units.to_string();
            instructions.extend([
                create_account_with_seed(owner, &account(seed)?, owner, seed, DEPOSIT, 0, &SYSTEM),
                build_memo(
                    &spl_memo_interface::v3::ID,
                    format!("sess_{units:024x}").as_bytes(),
                    &[],
                ),
            ]);
        }
        let [from, to] = [owner, self.payee].map(|it| get_associated_token_address(it, &USDC));
        let program = spl_token_interface::ID;
        instructions.push(transfer_checked(
            &program,
            &from,
            &USDC,
            &to,
            owner,
            &[],
            units,
            USDC_DECIMALS,
        )?);
        Ok(instructions)
    }

    /// Ends only with an error.
    async fn poll(&self) -> Result<()> {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            if self.blockhash.get().1.elapsed() > BLOCKHASH_LIFETIME {
                self.blockhash.set(blockhash(self.node).await?);
            }
            let pending = self.pending.take();
            let signatures = Vec::from_iter(pending.iter().map(|it| &it.0));
            let reply = self.node.ask("getSignatureStatuses", json!([signatures])).await?;
            for (at, (signature, waiter)) in pending.into_iter().enumerate() {
                let status = &reply["value"][at];
                ensure!(status["err"].is_null(), "a transfer failed: {status}");
                match status["confirmationStatus"].as_str() {
                    Some("confirmed" | "finalized") => _ = waiter.send(()),
                    _ => self.pending.borrow_mut().push((signature, waiter)),
                }
            }
        }
    }
}

/// With the time at which it was read.
async fn blockhash(node: &Node) -> Result<(Hash, Instant)> {
    let reply = node.ask("getLatestBlockhash", json!([{"commitment": "confirmed"}])).await?;
    Ok((reply["value"]["blockhash"].as_str().context("no blockhash")?.parse()?, Instant::now()))
}
