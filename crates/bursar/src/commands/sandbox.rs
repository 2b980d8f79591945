//! `bursar sandbox`: starting a project's sandbox afresh.

use std::process::ExitCode;

use runtime::wiring::{App, reset_sandbox};
use serde_json::json;

use super::Invocation;
use super::on_books::on_app;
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
}

impl Sandbox {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let Self::Reset { json } = self;
        on_app(invocation, json, async |app| reset(app, json).await).await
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
