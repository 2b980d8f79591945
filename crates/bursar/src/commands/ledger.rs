//! `bursar ledger`: recovering it from the cluster, moving it to PostgreSQL, and repairing its time.

mod recover;

use std::path::PathBuf;
use std::process::ExitCode;

use runtime::wiring::{App, move_ledger};
use serde_json::json;

use super::Invocation;
use super::actor::ActingAs;
use super::failure::misuse;
use super::on_books::{on_app, on_books};
use crate::path_argument;
use crate::terminal::{GREEN, say, say_json};

#[derive(clap::Subcommand)]
pub(crate) enum Ledger {
    /// Book the payments that the cluster has and the ledger lacks, after a restore, loss or copy
    Recover(recover::Recover),
    /// Copy the wallet's SQLite ledger into the database that `ledger` names, and retire the file
    Move {
        /// The SQLite file [default: the wallet's, in the state folder]
        #[arg(long, value_name = "FILE", value_parser = path_argument::path())]
        from: Option<PathBuf>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Bring the ledger's time back to the clock's, after a clock that ran fast
    RepairClock {
        #[command(flatten)]
        acting_as: ActingAs,
    },
}

impl Ledger {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        match self {
            Self::Recover(recover) => recover.run(invocation).await,
            Self::Move { from, json } => {
                on_app(invocation, json, async |app| move_from(app, from, json).await).await
            }
            Self::RepairClock { acting_as } => {
                on_books(invocation, false, async |app| repair_clock(app, &acting_as).await).await
            }
        }
    }
}

async fn repair_clock(app: &App, acting_as: &ActingAs) -> anyhow::Result<ExitCode> {
    say(&match app.payments.operator().repair_clock(acting_as.actor()?).await? {
        None => {
            "The ledger's time is at most a minute ahead of the clock. Nothing was changed.".into()
        }
        Some(lag) => format!(
            "{GREEN}Repaired{GREEN:#}: the ledger's time was {}, and is now {}.\nPayments that were \
             dated in the future count against the limits as if they had just been made.",
            lag.ledger, lag.clock
        ),
    })?;
    Ok(ExitCode::SUCCESS)
}

async fn move_from(app: &App, from: Option<PathBuf>, json: bool) -> anyhow::Result<ExitCode> {
    let Some(url) = app.settings.postgres() else {
        return Ok(misuse(
            "Say where to: set `ledger`, or --ledger, to the URL of an empty database.",
        ));
    };
    let head = move_ledger(app, from, url.clone()).await?;
    if json {
        say_json(&json!({"to": url.to_string(), "records": head.records, "head": head.hash}))?;
    } else {
        say(&format!(
            "{GREEN}Moved{GREEN:#} to {url}, where the audit log is intact up to record {}.\n\
             Head: {}\nThe SQLite file is retired. Restart every server with this `ledger`.",
            head.records, head.hash
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}
