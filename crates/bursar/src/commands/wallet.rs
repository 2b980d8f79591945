//! `bursar wallet`: making, funding and replacing the key, and what it may spend of a treasury's.

mod airdrop;
pub(super) mod allowance;
mod new;
mod reclaim;
mod rotate;

use std::process::ExitCode;

use runtime::wiring::App;
use serde_json::json;
use wallet::Network;

use super::Invocation;
use super::on_books::on_app;
use crate::terminal::{complain, say, say_json};

#[derive(clap::Subcommand)]
pub(crate) enum Wallet {
    /// Make a key file, and print its address. Nothing is ever overwritten
    New(new::New),
    /// Print the address that Bursar pays from
    Address {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Get play money from the network's faucet, and wait for it
    Airdrop(airdrop::Airdrop),
    /// Close the sequence accounts that no payment is using, and take their deposits back
    Reclaim(reclaim::Reclaim),
    /// Print what the treasury's owner must sign to let the wallet spend this much
    Allowance(allowance::Allowance),
    /// Move the money and the books to a new key
    Rotate(rotate::Rotate),
}

impl Wallet {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        match self {
            Self::New(new) => new.run(invocation),
            Self::Address { json } => {
                on_app(invocation, json, async |app| address(app, json).await).await
            }
            Self::Airdrop(airdrop) => airdrop.run(invocation).await,
            Self::Reclaim(reclaim) => reclaim.run(invocation).await,
            Self::Allowance(allowance) => allowance.run(invocation).await,
            Self::Rotate(rotate) => rotate.run(invocation).await,
        }
    }
}

async fn address(app: &App, json: bool) -> anyhow::Result<ExitCode> {
    let (network, address) = (app.settings.network.value, app.resources.address().await?);
    if json {
        say_json(&json!({"network": network.name(), "address": address.to_string()}))?;
    } else {
        say(&address.to_string())?;
    }
    if network == Network::Sandbox {
        complain("This is the sandbox's wallet. Never send it real money.");
    }
    Ok(ExitCode::SUCCESS)
}
