//! `bursar doctor`: everything that a payment depends on, and how to fix what is wrong.
//!
//! It signs no transaction, and sends nothing. Each check runs whatever became of the others.

mod books;
mod clock;
mod deliveries;
mod endpoints;
mod files;
mod finding;
mod funds;
mod history;
mod holds;
mod outbox;
mod signer;
mod trust;

use std::process::ExitCode;

use config_file::Report;
use errors_core::printable;
use runtime::wiring::App;
use serde_json::{Value, json};

use self::finding::{Finding, Verdict};
use super::{Invocation, exit_status};
use crate::advice::Commands;
use crate::terminal::{GREEN, RED, YELLOW, count, say, say_json};

#[derive(clap::Args)]
pub(crate) struct Doctor {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let (app, report) = invocation.start_anyway();
        let redactor = app.toolbox.redactor();

        let mut findings = examine(&app, report, invocation).await;
        findings.iter_mut().for_each(|finding| finding.scrub(&redactor));
        let tally = |verdict| findings.iter().filter(|it| it.verdict == verdict).count();
        let (failures, warnings) = (tally(Verdict::Failure), tally(Verdict::Warning));
        let network = app.settings.network.value;

        if self.json {
            say_json(&json!({
                "success": failures == 0, "network": network.name(),
                "failures": failures, "warnings": warnings,
                "checks": findings.iter().map(Finding::json).collect::<Value>(),
            }))?;
        } else {
            let style = match (failures, warnings) {
                (0, 0) => GREEN,
                (0, _) => YELLOW,
                _ => RED,
            };
            findings.iter().try_for_each(|finding| say(&finding.text()))?;
            say(&format!(
                "\n{style}{}, {}{style:#} in {} (network {network})",
                count(failures, "failure"),
                count(warnings, "warning"),
                printable(&app.settings.project.root().to_string_lossy()),
            ))?;
        }
        Ok(exit_status(failures == 0))
    }
}

async fn examine(app: &App, config: Option<Report>, invocation: &Invocation) -> Vec<Finding> {
    let commands = Commands::like(&invocation.flags);
    // Defaults stand in for mistakes. They must not pick an endpoint to ask or a ledger to start.
    let is_configured = !config.as_ref().is_some_and(Report::has_errors);

    let mut findings = vec![files::check(app, config, &invocation.flags.agent, &commands)];
    let (wallet, address) = funds::wallet(app).await;
    findings.push(wallet);
    findings.extend(trust::check(app, address, &commands));
    findings.extend(signer::check(app, address).await);
    let (endpoints, cluster) = endpoints::check(app, is_configured).await;
    findings.extend(endpoints);
    findings.extend(books::check(app, is_configured, &commands).await);
    findings.extend(history::check(app, cluster.is_some(), &commands).await);
    findings.push(funds::balance(app, cluster, address).await);
    findings
}
