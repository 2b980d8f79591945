//! `bursar payments import`: pays the rows of a CSV file, through `x402_pay_batch`.

mod amounts;
mod columns;
mod keys;
mod report;
mod sheet;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use self::keys::Keys;
use chain_exec::Caller;
use errors_core::{ErrorCode, Result, ToolChainError, ValidationError};
use ledger::{Agent, IdempotencyKey};
use runtime::wiring::{App, Notice};
use serde_json::{Value, json};

use self::sheet::Sheet;
use crate::advice::Commands;
use crate::commands::Invocation;
use crate::commands::on_books::on_app;
use crate::terminal::show_progress;

/// It gives up once no row has ended for so long. A server or another import goes on from there.
const PATIENCE: Duration = Duration::from_mins(3);
const PAUSE: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[command(
    after_help = "The file needs the columns `recipient` and `amount`, and may have `asset`, \
                        `reference`, `memo` and `purpose`. Other columns are kept as metadata.\n\
                        Importing a file again carries on, and pays no row twice."
)]
pub(crate) struct Import {
    /// A CSV file, as a spreadsheet saves it
    file: PathBuf,
    /// Check every row and say what would happen, without paying
    #[arg(long)]
    dry_run: bool,
    /// Pay the other rows if some cannot be paid
    #[arg(long)]
    skip_bad_rows: bool,
    /// Let rows through that equal one another, or a recent payment
    #[arg(long)]
    allow_duplicate: bool,
    /// The asset of amounts that name none, such as USDC
    #[arg(long, value_name = "SYMBOL")]
    asset: Option<String>,
    /// Why, for the rows that do not say
    #[arg(long, value_name = "TEXT")]
    purpose: Option<String>,
    /// Names the run, such as 2027-01. Under another name, rows without a reference are paid again
    #[arg(long, value_name = "NAME", value_parser = runtime::settings::values::name)]
    key: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Import {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        on_app(invocation, self.json, async |app| {
            let name = self.file.file_name().unwrap_or_default().to_string_lossy();
            let mut sheet = Sheet::read(&self.file, self.asset.as_deref(), &app.settings.assets)
                .map_err(|problem| {
                    ToolChainError::new(ErrorCode::InvalidInput, format!("`{name}` {problem}"))
                        .with_validation_errors([ValidationError::new("file", problem)])
                        .with_extension(errors_core::Fix::Text("Nothing was paid."))
                })?;
            app.resources.trust_guard().warn(&Notice::Nothing);
            let (agent, keys) =
                (&invocation.flags.agent, Keys(self.key.as_deref().unwrap_or("import")));
            keys.assign(&mut sheet);
            if !self.allow_duplicate {
                keys.refuse_repeats(&mut sheet, app, &Agent::new(agent)).await?;
            }
            let arguments = self.arguments(&sheet, keys);
            let outcome = tokio::select! {
                outcome = until_done(app, invocation.flags.caller(), &arguments) => outcome,
                never = keep_showing_progress(app, agent, &arguments) => match never {},
            };
            show_progress("");
            app.toolbox.drain().await;
            report::print(outcome, &sheet, &Commands::like(&invocation.flags), self.json)
        })
        .await
    }

    fn arguments(&self, sheet: &Sheet, keys: Keys) -> Value {
        let rows = Vec::from_iter(sheet.rows.iter().map(|row| &row.payment));
        json!({
            "idempotency_key": keys.of(&json!([rows, self.purpose])),
            "payments": rows,
            "purpose": self.purpose,
            "skip_bad_rows": self.skip_bad_rows,
            "allow_duplicate": self.allow_duplicate,
            "dry_run": self.dry_run,
        })
    }
}

/// One call pays for as long as a call may last, and each repeat goes on from there.
async fn until_done(app: &App, caller: Caller, arguments: &Value) -> Result<Value> {
    let (mut counts, mut since) = (Value::Null, Instant::now());
    loop {
        let result = app.toolbox.call("x402_pay_batch", arguments.clone(), caller.clone()).await?;
        if result["counts"] != counts {
            (counts, since) = (result["counts"].clone(), Instant::now());
        }
        let is_stopped = result["obstacle"]["retryable"] == false || since.elapsed() > PATIENCE;
        if result["status"] != "submitted" || arguments["dry_run"] == true || is_stopped {
            return Ok(result);
        }
        tokio::time::sleep(if result["obstacle"].is_null() { PAUSE } else { 8 * PAUSE }).await;
    }
}

async fn keep_showing_progress(
    app: &App,
    agent: &str,
    arguments: &Value,
) -> std::convert::Infallible {
    let key = IdempotencyKey::new(arguments["idempotency_key"].as_str().unwrap_or_default());
    show_progress("Checking the rows");
    loop {
        tokio::time::sleep(PAUSE).await;
        if let Ok(Some((ended, all))) =
            app.payments.operator().batch_progress(Agent::new(agent), key.clone()).await
        {
            show_progress(&format!("Paying: {ended} of {all} rows are done"));
        }
    }
}
