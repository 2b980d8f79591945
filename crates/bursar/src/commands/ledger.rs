//! `bursar ledger move`: from SQLite to PostgreSQL.

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::Invocation;
use super::failure::misuse;
use super::on_books::on_app;
use crate::flags;
use crate::terminal::{GREEN, say, say_json};
use crate::wiring::{App, move_ledger};

#[derive(clap::Subcommand)]
pub(crate) enum Ledger {
    /// Copy the wallet's SQLite ledger into the database that `ledger` names, and retire the file
    Move {
        /// The SQLite file [default: the wallet's, in the state folder]
        #[arg(long, value_name = "FILE", value_parser = flags::path())]
        from: Option<PathBuf>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
}

impl Ledger {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let Self::Move { from, json } = self;
        on_app(invocation, json, async |app| move_from(app, from, json).await).await
    }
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
