//! `bursar wallet reclaim`: takes back the deposits in sequence accounts.

use std::process::ExitCode;

use payments::Reclaimed;
use runtime::wiring::App;
use serde_json::json;

use crate::commands::Invocation;
use crate::commands::actor::ActingAs;
use crate::commands::on_books::on_app;
use crate::terminal::{GREEN, count, say, say_json};

#[derive(clap::Args)]
pub(crate) struct Reclaim {
    #[command(flatten)]
    acting_as: ActingAs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Reclaim {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        on_app(invocation, self.json, async |app| self.reclaim(app).await).await
    }

    async fn reclaim(&self, app: &App) -> anyhow::Result<ExitCode> {
        let Reclaimed { accounts, deposits, fees, in_use, .. } =
            app.payments.operator().reclaim_deposits(self.acting_as.actor()?).await?;
        if self.json {
            say_json(&json!({
                "network": app.settings.network.value.name(), "accounts": accounts,
                "reclaimed": deposits.to_string(), "network_fee": fees.to_string(),
                "in_use": in_use.to_string(),
            }))?;
            return Ok(ExitCode::SUCCESS);
        }
        say(&match usize::try_from(accounts)? {
            0 => "No sequence account is free, so nothing was closed.".to_owned(),
            accounts => format!(
                "{GREEN}Took back{GREEN:#} {deposits} from {}, for {fees} in fees.",
                count(accounts, "sequence account")
            ),
        })?;
        if in_use.0 > 0 {
            say(&format!(
                "Payments are using another {in_use}. Run this again once they have ended."
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
