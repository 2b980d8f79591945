//! The cluster as it really is, and enough of its past for the nodes that lag.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::FutureExt;
use sandbox::{Executor, Sandbox, Seller};
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest;
use solana_sdk::account::Account;
use wallet::{Pubkey, RpcSender, Signer};

use crate::money::Coin;
use crate::scenario::Scenario;
use crate::shared::Shared;
use crate::world::Time;

/// Where a token account says whether it is frozen, and the value that says so.
const FROZEN: (usize, u8) = (108, 2);

pub(crate) struct Chain {
    pub(crate) sandbox: Sandbox,
    pub(crate) wallet: Pubkey,
    pub(crate) seller: Seller,
    pub(crate) first_slot: u64,
    /// How many blocks follow one before it is finalized.
    pub(super) finality: u64,
    wallet_usdc: Pubkey,
    first_height: u64,
    block_ms: u64,
    time: Time,
    /// By slot, every answer that was given to `getLatestBlockhash`.
    blockhashes: Shared<BTreeMap<u64, Value>>,
    /// For each account, oldest first: a slot that changed it, and what it was before.
    earlier: Shared<BTreeMap<String, Vec<(u64, Value)>>>,
}

impl Chain {
    pub(crate) fn new(seed: u64, plan: &Scenario, time: Time, executor: &Executor) -> Result<Self> {
        let sandbox = Sandbox::options()
            .seed(seed)
            .block_time(Duration::from_millis(plan.block_ms))
            .clock(move || time.unix_millis())
            .executor(executor.clone())
            .in_memory()?;
        let (wallet, mint) = (sandbox.keypair().address(), sandbox.usdc_mint());
        sandbox.set_account(&wallet, &Account { lamports: plan.lamports, ..Account::default() })?;
        for recipient in &plan.known {
            sandbox.airdrop(recipient, Coin::Sol.steps(1).units)?;
            sandbox.fund_token_account(recipient, &mint, 0)?;
        }
        let number = |request, commitment| {
            let answer = ask(&sandbox, request, json!([{"commitment": commitment}]))?;
            answer.as_u64().context("not a number")
        };
        let first_slot = number(RpcRequest::GetSlot, "confirmed")?;
        Ok(Self {
            finality: first_slot - number(RpcRequest::GetSlot, "finalized")?,
            first_height: number(RpcRequest::GetBlockHeight, "confirmed")?,
            wallet_usdc: sandbox.fund_token_account(&wallet, &mint, 0)?,
            seller: Seller::new(&sandbox)?,
            block_ms: plan.block_ms,
            blockhashes: Shared::default(),
            earlier: Shared::default(),
            sandbox,
            wallet,
            first_slot,
            time,
        })
    }

    pub(crate) fn ask(&self, request: RpcRequest, params: Value) -> Result<Value> {
        ask(&self.sandbox, request, params)
    }

    /// The newest slot.
    pub(crate) fn tip(&self) -> u64 {
        let millis = u64::try_from(self.time.now().as_millis()).unwrap_or_default();
        self.first_slot + millis / self.block_ms
    }

    pub(crate) fn start_of(&self, slot: u64) -> Duration {
        Duration::from_millis(slot.saturating_sub(self.first_slot) * self.block_ms)
    }

    pub(super) fn latest_blockhash(&self) -> Result<Value> {
        let answer =
            self.ask(RpcRequest::GetLatestBlockhash, json!([{"commitment": "confirmed"}]))?;
        self.blockhashes.lock().insert(self.tip(), answer.clone());
        Ok(answer)
    }

    /// What a node said that had come no further than `slot`.
    pub(super) fn blockhash_at(&self, slot: u64) -> Result<Value> {
        let blockhashes = self.blockhashes.lock();
        Ok(blockhashes.range(..=slot).next_back().context("no blockhash is that old")?.1.clone())
    }

    /// The slot of `blockhash`, and the last in which a transaction that uses it can land.
    pub(super) fn life_of(&self, blockhash: &str) -> Result<(u64, u64)> {
        let blockhashes = self.blockhashes.lock();
        let found =
            blockhashes.iter().rfind(|(_, answer)| answer["value"]["blockhash"] == blockhash);
        let (slot, answer) = found.context("a transaction has a blockhash that no node gave")?;
        let height = answer["value"]["lastValidBlockHeight"].as_u64().context("no height")?;
        // A block judges a blockhash's age by its parent.
        Ok((*slot, height - self.first_height + self.first_slot + 1))
    }

    /// What the account was at `slot`, if it has changed since.
    pub(super) fn account_at(&self, address: &str, slot: u64) -> Option<Value> {
        let earlier = self.earlier.lock();
        let (_, account) = earlier.get(address)?.iter().find(|(changed, _)| *changed > slot)?;
        Some(account.clone())
    }

    /// Offers the newest block a transaction that can change the accounts in `writes`.
    pub(super) fn submit(&self, encoded: &str, writes: &[String]) -> Result<()> {
        let before = self.ask(RpcRequest::GetMultipleAccounts, json!([writes]))?;
        for (address, account) in writes.iter().zip(before["value"].as_array().context("no list")?)
        {
            let mut earlier = self.earlier.lock();
            earlier.entry(address.clone()).or_default().push((self.tip(), account.clone()));
        }
        self.send(encoded)
    }

    /// The same, at a moment when the wallet can pay the fee and not the amount.
    pub(super) fn submit_to_fail(&self, encoded: &str) -> Result<()> {
        let account = |address| self.sandbox.account(address)?.context("the wallet is gone");
        let (wallet, tokens) = (account(&self.wallet)?, account(&self.wallet_usdc)?);
        let (left, mut frozen) =
            (wallet.lamports.min(Coin::Sol.steps(1).units / 2), tokens.clone());
        frozen.data[FROZEN.0] = FROZEN.1;
        self.sandbox.set_account(&self.wallet, &Account { lamports: left, ..wallet.clone() })?;
        self.sandbox.set_account(&self.wallet_usdc, &frozen)?;
        self.send(encoded)?;
        self.sandbox.set_account(&self.wallet_usdc, &tokens)?;
        Ok(self.sandbox.airdrop(&self.wallet, wallet.lamports - left)?)
    }

    fn send(&self, encoded: &str) -> Result<()> {
        let params = json!([encoded, {"encoding": "base64", "skipPreflight": true}]);
        self.ask(RpcRequest::SendTransaction, params).map(drop)
    }
}

fn ask(sandbox: &Sandbox, request: RpcRequest, params: Value) -> Result<Value> {
    let answer = sandbox.send(request, params).now_or_never().context("the sandbox is waiting")?;
    answer.with_context(|| format!("the sandbox refused {request}"))
}
