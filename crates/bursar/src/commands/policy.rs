//! `bursar policy`: what a draft would have made of the past, and putting a policy in force for all
//! the servers on one database.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use config_file::{Document, Report};
use errors_core::{ToolChainError, printable};
use ledger::{Difference, Replay, SessionId};
use runtime::wiring::App;
use serde_json::{Value, json};

use super::Invocation;
use super::actor::ActingAs;
use super::failure::misuse;
use super::on_books::on_books;
use crate::table::table;
use crate::terminal::{complain, say, say_json};

#[derive(clap::Subcommand)]
pub(crate) enum Policy {
    /// Show which past payments a draft policy would have decided differently
    Replay {
        /// The draft. It is not put into force
        file: PathBuf,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Make this project's policy the one that every server on its PostgreSQL ledger must have
    Publish {
        #[command(flatten)]
        acting_as: ActingAs,
    },
}

impl Policy {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        match self {
            Self::Replay { file, json } => {
                on_books(invocation, json, async |app| replay(app, &file, json).await).await
            }
            Self::Publish { acting_as } => {
                on_books(invocation, false, async |app| publish(app, &acting_as).await).await
            }
        }
    }
}

async fn publish(app: &App, acting_as: &ActingAs) -> anyhow::Result<ExitCode> {
    if app.settings.postgres().is_none() {
        return Ok(misuse(
            "Only servers on PostgreSQL share a policy. Here the file is in force as it is.",
        ));
    }
    app.payments.operator().publish_policy(acting_as.actor()?).await?;
    say("This policy is in force. A server that has another pays nothing until it has this one.")?;
    Ok(ExitCode::SUCCESS)
}

async fn replay(app: &App, file: &Path, json: bool) -> anyhow::Result<ExitCode> {
    let draft = match read(file, app) {
        Ok(draft) => draft,
        Err(report) if json => return Err(ToolChainError::from(report).into()),
        Err(report) => {
            complain(&app.toolbox.redactor().scrub(&report.to_string()));
            return Ok(ExitCode::FAILURE);
        }
    };
    let Replay { judged, of_other_projects, differences, .. } =
        app.payments.operator().replay(draft).await?;
    let network = app.settings.network.value.name();
    if json {
        say_json(&json!({
            "network": network,
            "judged": judged,
            "of_other_projects": of_other_projects,
            "differences": differences.iter().map(as_json).collect::<Value>(),
        }))?;
        return Ok(ExitCode::SUCCESS);
    }
    if !differences.is_empty() {
        let titles = ["TIME", "SESSION", "AGENT", "AMOUNT", "RECIPIENT", "WAS", "DRAFT"];
        say(&format!("{}\n", table(titles, differences.iter().map(row))))?;
    }
    say(&format!(
        "Payments judged on {network}: {judged}. Decided differently by `{}`: {}.",
        printable(&file.to_string_lossy()),
        differences.len(),
    ))?;
    if of_other_projects > 0 {
        say(&format!("Of other projects, counted as they happened: {of_other_projects}."))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn read(file: &Path, app: &App) -> Result<policy::Policy, Report> {
    let label = file.to_string_lossy();
    let document = Document::read(&label, file)?;
    let document = document.ok_or_else(|| Report::of_file(&label, "there is no such file"))?;
    app.policy_file.of_document(&document, &app.settings)
}

fn row(it: &Difference) -> [String; 7] {
    [
        it.at.to_string(),
        it.session.as_ref().map_or("-", SessionId::as_str).to_owned(),
        it.agent.to_string(),
        it.amount.to_string(),
        it.payee.to_string(),
        it.was.to_string(),
        it.draft.to_string(),
    ]
}

fn as_json(it: &Difference) -> Value {
    json!({
        "record": it.record,
        "at": it.at,
        "session_id": it.session,
        "agent": it.agent,
        "amount": it.amount.to_string(),
        "recipient_address": it.payee,
        "was": it.was,
        "draft": it.draft,
    })
}
