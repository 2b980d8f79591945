//! `bursar audit`: the log of all that was decided, and the checks on it.

mod verify;

use std::process::ExitCode;

use runtime::wiring::App;

use super::Invocation;
use super::on_books::on_books;
use crate::terminal::{pour, printable_json};

const PAGE: u32 = 1000;

#[derive(clap::Subcommand)]
pub(crate) enum Audit {
    /// Check the log's hash chain and the books, and print the head to keep elsewhere
    Verify(verify::Verify),
    /// Print the log as JSON Lines, from which anyone can recompute the chain
    Export {
        /// Start after the record with this number
        #[arg(long, value_name = "NUMBER", default_value_t = 0, value_parser = clap::value_parser!(i64).range(0..))]
        after: i64,
    },
}

impl Audit {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        match self {
            Self::Verify(verify) => verify.run(invocation).await,
            Self::Export { after } => {
                on_books(invocation, false, async |app| export(app, after).await).await
            }
        }
    }
}

async fn export(app: &App, mut after: i64) -> anyhow::Result<ExitCode> {
    let operator = app.payments.operator();
    loop {
        let mut text = String::new();
        for line in operator.audit_lines(after, PAGE).await? {
            text.extend([&serde_json::to_string(&line)?, "\n"]);
            after = line.seq;
        }
        if text.is_empty() || !pour(&printable_json(&text))? {
            return Ok(ExitCode::SUCCESS);
        }
    }
}
