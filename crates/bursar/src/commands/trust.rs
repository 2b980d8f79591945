//! `bursar trust`: the operator reads the files, and lets the wallet sign under them.

mod diff;
mod proposal;
mod summary;
mod withdraw;

use std::process::ExitCode;

use errors_core::{Result, printable};
use payments::Resources;
use runtime::settings::with_urls_hidden;
use runtime::trust::{Program, Record, Store};
use runtime::wiring::App;
use serde_json::{Value, json};

use self::proposal::Proposal;
use self::summary::Summary;
use super::Invocation;
use crate::terminal::{BOLD, YELLOW, ask, complain, say};

#[derive(clap::Args)]
pub(crate) struct Trust {
    /// Trust without asking. New and changed subprocess tools are left out
    #[arg(long, short)]
    yes: bool,
    /// Let the subprocess tools run, with Bursar's own rights, without asking
    #[arg(long)]
    allow_subprocess: bool,
    /// Withdraw trust from this project, so that nothing is signed for it
    #[arg(long, conflicts_with_all = ["yes", "allow_subprocess", "release"])]
    revoke: bool,
    /// Forget this project, and take its wallet out of trust unless another project has it
    #[arg(long, conflicts_with_all = ["yes", "allow_subprocess"])]
    release: bool,
}

impl Trust {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        if self.revoke || self.release {
            return withdraw::run(invocation, self.release).await;
        }
        let Proposal { app, mut record, programs, broken } = match Proposal::read(invocation) {
            Ok(proposal) => proposal,
            Err(report) => {
                complain(&format!("{report}\nNothing was trusted."));
                return Ok(ExitCode::FAILURE);
            }
        };
        invocation.logs.redact_with(app.toolbox.redactor());
        if let Err(error) = Store(&app.settings.state).check_format(&app.settings.project) {
            return finish(&app, Err(error));
        }
        if let Some(signer) = &app.settings.signer
            && app.settings.known_address().is_ok_and(|known| known.is_none())
        {
            // It must be asked for the wallet's address, and so acts before anything is trusted.
            say(&summary::of_signer(&signer.value))?;
            if !self.yes && !ask("Let it, to learn the wallet's address?")? {
                complain("Nothing was trusted.");
                return Ok(ExitCode::FAILURE);
            }
            if let Err(error) = app.resources.meet_signer(signer).await {
                return finish(&app, Err(error));
            }
        }
        let wallet = match app.resources.address().await {
            Ok(wallet) => wallet,
            Err(error) => return finish(&app, Err(error)),
        };
        // A record that is damaged is replaced, after all the files have been shown.
        let last = Store(&app.settings.state).record(&app.settings.project).ok().flatten();
        let last = last.unwrap_or_default();
        let is_known = last.wallets.contains(&wallet.to_string());
        let before = if is_known { &last } else { &Record::default() };

        let changes = diff::lines(&shown(before).by_name(), &shown(&record).by_name());
        let (kept, asked): (Vec<_>, Vec<_>) =
            programs.iter().partition(|it| before.programs.get(&it.id) == Some(&it.digest));
        let is_news = !is_known || before.by_name() != record.by_name();
        if !is_news && asked.is_empty() {
            return finish(&app, Ok(format!("These files are already trusted for {wallet}.")));
        }
        changes.iter().try_for_each(|line| say(line))?;
        let summary = Summary { settings: &app.settings, wallet, before, after: &record };
        summary.lines(&broken).iter().try_for_each(|line| say(line))?;
        if is_news && !self.yes && !ask("Let this wallet sign under these files?")? {
            complain("Nothing was trusted.");
            return Ok(ExitCode::FAILURE);
        }
        let left_out = if self.allows(&asked)? { &[][..] } else { &asked };
        let allowed = kept.iter().chain(asked.iter().filter(|_| left_out.is_empty()));
        record.programs = allowed.map(|it| (it.id.clone(), it.digest.clone())).collect();

        let mut said = vec![format!("Trusted for {wallet}.")];
        said.extend(left_out.iter().map(|it| format!("`{}` is left out.", printable(&it.id))));
        record.wallets.clone_from(&last.wallets);
        if record != last {
            // Each wallet is trusted for the very files that were shown with its address.
            let others = record.wallets.iter().filter(|it| **it != wallet.to_string());
            said.extend(others.map(|it| format!("{it} no longer signs for this project.")));
            record.wallets.clear();
        }
        record.wallets.insert(wallet.to_string());
        if record.files.config != last.files.config {
            said.push(
                "A server that started with another config pays once it is restarted.".into(),
            );
        }
        finish(&app, grant(&app, &record).await.map(|()| said.join("\n")))
    }

    fn allows(&self, programs: &[&Program]) -> anyhow::Result<bool> {
        if programs.is_empty() {
            return Ok(true);
        }
        say(&format!(
            "\n{YELLOW}These subprocess tools run with Bursar's own rights.{YELLOW:#} They, and any \
             file that they load,\ncan read the wallet's key and change what is trusted."
        ))?;
        for Program { id, command, .. } in programs {
            say(&format!("  {BOLD}{}{BOLD:#}  {}", printable(id), printable(command)))?;
        }
        Ok(self.allow_subprocess || (!self.yes && ask("Let them run?")?))
    }
}

/// `record` as it may be put on a terminal.
fn shown(record: &Record) -> Record {
    let mut shown = record.clone();
    if let (Some(text), Ok(Some(config))) = (&record.files.config, record.files.config_document()) {
        shown.files.config = Some(with_urls_hidden(text, config.value()));
    }
    shown
}

/// The audit comes first, so that no trust is ever in force without its record.
async fn grant(app: &App, record: &Record) -> Result<()> {
    audit(app, "trusted", record.facts()).await?;
    Store(&app.settings.state).save(&app.settings.project, record)
}

async fn audit(app: &App, event: &'static str, mut facts: Value) -> Result<()> {
    facts["origin"] = json!(app.resources.origin());
    facts["account"] = json!(whoami::fallible::username().ok());
    app.audit_trust(event, facts).await
}

fn finish(app: &App, outcome: Result<String>) -> anyhow::Result<ExitCode> {
    match outcome {
        Ok(text) => say(&text).map(|()| ExitCode::SUCCESS),
        Err(error) => super::failure::fail(error, &app.toolbox.redactor(), false),
    }
}
