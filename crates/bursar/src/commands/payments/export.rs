//! `bursar payments export`: the books as a file, written as they are read.

use std::process::ExitCode;

use payments::Format;

use super::filters::{ABOUT_AGENTS, Filters};
use crate::commands::Invocation;
use crate::commands::on_books::on_books;
use crate::terminal::{pour, printable_json};

#[derive(clap::Args)]
#[command(after_help = ABOUT_AGENTS)]
pub(crate) struct Export {
    #[command(flatten)]
    filters: Filters,
    /// How to write them
    #[arg(long, value_enum, default_value_t = Written::Csv)]
    format: Written,
    /// Short for --format jsonl
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Written {
    /// With a header, for a spreadsheet
    Csv,
    /// One JSON object on each line
    #[value(alias = "json")]
    Jsonl,
}

impl Export {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let is_json = self.json || self.format == Written::Jsonl;
        let format = if is_json { Format::JsonLines } else { Format::Csv };
        // A failure goes to stderr whatever the format, so that it cannot pass for a payment.
        on_books(invocation, false, async |app| {
            let operator = app.payments.operator();
            let mut export = operator.export(&self.filters.selection(&operator)?, format).await?;
            while let Some(lines) = export.next_lines().await?
                && pour(&if is_json { printable_json(&lines) } else { lines })?
            {}
            Ok(ExitCode::SUCCESS)
        })
        .await
    }
}
