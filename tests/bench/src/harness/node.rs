//! An offline Surfpool node that has USDC.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::{Keypair, Signer};
use spl_associated_token_account_interface::address::get_associated_token_address;
use tokio::runtime::Runtime;

use super::Process;
use crate::Programs;

/// Devnet's mint, which is also USDC on a local network.
pub(crate) const USDC: Pubkey =
    Pubkey::from_str_const("4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU");
pub(crate) const USDC_DECIMALS: u8 = 6;

/// Surfpool finalizes 31 slots behind, and has no finalized block to offer before this one.
const FIRST_USABLE_SLOT: u64 = 33;

pub(crate) struct Node {
    pub(crate) url: String,
    pub(crate) runtime: Runtime,
    http: reqwest::Client,
    _process: Process,
}

impl Node {
    pub(crate) fn start(programs: &Programs, slot_time: Duration) -> Result<Self> {
        let slot_ms = slot_time.as_millis().to_string();
        let mut process = Process::spawn(Command::new(&programs.surfnode).arg(slot_ms))?;
        let node = Self {
            url: process.read()?["rpc"].as_str().context("no URL")?.to_owned(),
            runtime: super::runtime()?,
            http: reqwest::Client::builder().no_proxy().build()?,
            _process: process,
        };
        std::thread::sleep(slot_time * 2);
        while node.ask_now("getSlot", json!([{"commitment": "confirmed"}]))?.as_u64()
            < Some(FIRST_USABLE_SLOT)
        {
            std::thread::sleep(slot_time);
        }
        // No authorities, a supply of 2^56, the decimals, and initialized.
        let mint = format!("{:072}{:014}01{USDC_DECIMALS:02x}01{:072}", 0, 0, 0);
        let owner = spl_token_interface::ID.to_string();
        let account = json!({"lamports": 1_461_600, "owner": owner, "data": mint});
        node.ask_now("surfnet_setAccount", json!([USDC.to_string(), account]))?;
        Ok(node)
    }

    pub(crate) async fn ask(&self, method: &str, params: Value) -> Result<Value> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let mut reply: Value =
            self.http.post(&self.url).json(&request).send().await?.json().await?;
        ensure!(reply.get("error").is_none(), "{method}: {reply}");
        Ok(reply["result"].take())
    }

    fn ask_now(&self, method: &str, params: Value) -> Result<Value> {
        self.runtime.block_on(self.ask(method, params))
    }

    /// A new wallet with 100 SOL, and a token account that holds `usdc_units`.
    pub(crate) fn wallet(&self, usdc_units: u64) -> Result<Keypair> {
        let wallet = Keypair::new();
        let (owner, mint) = (wallet.pubkey().to_string(), USDC.to_string());
        self.ask_now("surfnet_setAccount", json!([owner, {"lamports": 100_000_000_000_u64}]))?;
        self.ask_now("surfnet_setTokenAccount", json!([owner, mint, {"amount": usdc_units}]))?;
        Ok(wallet)
    }

    /// Fails unless the node says that `owner` holds just `units` of USDC.
    pub(crate) fn check_balance(&self, owner: &Pubkey, units: u64) -> Result<()> {
        let account = get_associated_token_address(owner, &USDC).to_string();
        let params = json!([account, {"commitment": "confirmed"}]);
        let held = self.ask_now("getTokenAccountBalance", params)?["value"]["amount"].take();
        ensure!(
            held.as_str() == Some(&units.to_string()),
            "the recipient has {held} units, and not {units}"
        );
        Ok(())
    }
}
