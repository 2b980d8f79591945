//! `bursar ledger move`: from SQLite to PostgreSQL.

use std::path::PathBuf;
use std::process::ExitCode;

use errors_core::Redactor;
use serde_json::json;

use super::Invocation;
use super::failure::fail;
use crate::flags;
use crate::terminal::{GREEN, complain, say, say_json};
use crate::wiring::move_ledger;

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
        let app = match invocation.start() {
            Ok(app) => app,
            Err(report) => return fail(report.without_values().into(), &Redactor::new(), json),
        };
        let Some(url) = app.settings.postgres() else {
            complain("Say where to: set `ledger`, or --ledger, to the URL of an empty database.");
            return Ok(ExitCode::from(2));
        };
        let head = match move_ledger(&app, from, url.clone()).await {
            Ok(head) => head,
            Err(error) => return fail(error, &app.toolbox.redactor(), json),
        };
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
}
