//! `bursar sandbox`: starting a project's sandbox afresh, and playing its treasury.

use std::process::ExitCode;

use runtime::wiring::{App, approve_on_sandbox, reset_sandbox};
use serde_json::json;

use super::Invocation;
use super::failure::misuse;
use super::on_books::on_app;
use super::wallet::allowance::Asked;
use crate::terminal::{GREEN, say, say_json};

#[derive(clap::Subcommand)]
pub(crate) enum Sandbox {
    /// Delete this project's sandbox and its ledger, and start with a new wallet
    #[command(after_help = "It refuses while a server has the sandbox open. It never touches \
                            another network's ledger, a key file, or what is trusted.")]
    Reset {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Act as the treasury's owner: fund it, and give the wallet this allowance. Zero revokes it
    Allowance {
        /// Such as "500 USDC"
        #[arg(required = true)]
        amount: Vec<String>,
    },
}

impl Sandbox {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        match self {
            Self::Reset { json } => {
                on_app(invocation, json, async |app| reset(app, json).await).await
            }
            Self::Allowance { amount } => {
                on_app(invocation, false, async |app| allow(app, &amount).await).await
            }
        }
    }
}

async fn reset(app: &App, json: bool) -> anyhow::Result<ExitCode> {
    let address = reset_sandbox(app).await?;
    if json {
        say_json(&json!({"network": "sandbox", "address": address.to_string()}))?;
    } else {
        say(&format!(
            "{GREEN}Reset{GREEN:#} this project's sandbox. Its new wallet is {address}.\n\
             Its payments, idempotency keys, spend, tokens, freeze and audit log are gone.\n\
             Trust, and every other network, are as they were."
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn allow(app: &App, amount: &[String]) -> anyhow::Result<ExitCode> {
    if app.settings.network.value != wallet::Network::Sandbox {
        return Ok(misuse(
            "error: this project is not on the sandbox; use `bursar wallet allowance`",
        ));
    }
    let Asked { treasury, token, amount } = match Asked::read(&app.settings, amount) {
        Ok(asked) => asked,
        Err(complaint) => return Ok(misuse(&complaint)),
    };
    approve_on_sandbox(app, treasury, token.mint, amount.units()).await?;
    say(&format!(
        "The treasury {treasury} now {GREEN}allows{GREEN:#} the sandbox's wallet {amount}."
    ))?;
    Ok(ExitCode::SUCCESS)
}
