//! `wallet`, `sandbox reset`, and the way from the sandbox to mainnet. Every node is on loopback.

#![cfg(unix)]

mod faucets;
mod new_keys;
mod play_money;
mod stages;

use serde_json::Value;
use solana_sdk::pubkey::Pubkey;
use tests::{Bursar, Json};

const ONE_SOL: u64 = 1_000_000_000;

/// What a command prints with `--json`, once it has ended with `status`.
#[track_caller]
fn printed(bursar: &Bursar, command: &[&str], status: i32) -> Value {
    let output = bursar.run(&[command, &["--json"]].concat()).exits(status);
    serde_json::from_str(&output.stdout).unwrap()
}

#[track_caller]
fn address_in(printed: &Value) -> Pubkey {
    printed["address"].text().parse().unwrap()
}
