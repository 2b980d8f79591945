//! `bursar wallet airdrop`.

use std::process::ExitCode;

use errors_core::{ErrorCode, Fix, Result, ToolChainError, printable};
use payments::{Resources, holdings, token};
use policy::{Amount, Assets};
use runtime::wiring::{App, mint_on_sandbox};
use serde_json::json;
use wallet::{Network, Pubkey};

use crate::commands::Invocation;
use crate::commands::failure::misuse;
use crate::commands::on_books::on_app;
use crate::terminal::{GREEN, say, say_json};

#[derive(clap::Args)]
pub(crate) struct Airdrop {
    /// Such as `2 SOL`, or on the sandbox `500 USDC`. A number alone is SOL
    #[arg(num_args = 1..=2, default_value = "1 SOL")]
    amount: Vec<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Airdrop {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        on_app(invocation, self.json, async |app| match self.amount(&app.settings.assets) {
            Ok(amount) => airdrop(app, &amount, self.json).await,
            Err(problem) => Ok(misuse(&format!("error: invalid AMOUNT: {}", printable(&problem)))),
        })
        .await
    }

    fn amount(&self, assets: &Assets) -> Result<Amount, String> {
        let text = self.amount.join(" ");
        let unit = if text.contains(char::is_alphabetic) { "" } else { " SOL" };
        assets.parse_amount(&format!("{text}{unit}")).map_err(|error| error.to_string())
    }
}

async fn airdrop(app: &App, amount: &Amount, json: bool) -> anyhow::Result<ExitCode> {
    let (network, address) = (app.settings.network.value, app.resources.address().await?);
    let asset = amount.asset();
    let token = token(asset);
    if network == Network::Mainnet || (token.is_some() && network != Network::Sandbox) {
        return Err(no_faucet(network, asset.symbol(), address).into());
    }

    // The tokens that are paid are the treasury's, if there is one.
    let cluster = app.resources.cluster().await?;
    let address = cluster.treasury().filter(|_| token.is_some()).unwrap_or(address);
    let cluster = cluster.with_treasury(None);
    let signature = match &token {
        Some(token) => {
            mint_on_sandbox(app, address, token.mint, amount.units()).await.map(|()| None)
        }
        None => cluster.airdrop(address, amount.units()).await.map(|it| Some(it.to_string())),
    };
    let signature = signature.map_err(|error| app.settings.locate(error))?;
    // The money has arrived, so a failure to read the balance must not pass for the airdrop's.
    let balance = holdings(&cluster, address, &[asset]).await.ok().and_then(|mut it| it.pop());

    if json {
        say_json(&json!({
            "network": network.name(),
            "address": address.to_string(),
            "amount": amount.to_string(),
            "balance": balance.map(|it| it.to_string()),
            "tx_signature": signature,
        }))?;
    } else {
        let held = balance.map(|it| format!(" It now has {it}.")).unwrap_or_default();
        say(&format!("{GREEN}Airdropped{GREEN:#} {amount} to {address} on {network}.{held}"))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn no_faucet(network: Network, symbol: &str, address: Pubkey) -> ToolChainError {
    let reason = format!("`{network}` has no airdrop of {symbol}");
    let source = match (network, symbol) {
        (Network::Mainnet, _) => ", on Solana, from an exchange or another wallet",
        (Network::Devnet, "USDC") => ", for example from https://faucet.circle.com",
        _ => "",
    };
    ToolChainError::new(ErrorCode::UnsupportedPayment, format!("The network {reason}"))
        .with_detail("reason", reason)
        .with_detail("faucet", "none")
        .with_extension(Fix::Hint)
        .with_hint(format!("Send {symbol} to {address}{source}."))
}
