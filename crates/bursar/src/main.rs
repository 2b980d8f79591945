//! The `bursar` program: an MCP server that lets agents call tools and pay on Solana.
//!
//! This crate reads flags and files, wires the libraries together and talks to the terminal. The
//! rules about money live in the libraries.
//!
//! ```text
//! bursar init
//! bursar call x402_query_balance
//! ```

mod advice;
mod cli;
mod commands;
mod flags;
mod logs;
mod payment_view;
mod project;
mod settings;
mod state;
mod table;
mod terminal;
mod trust;
mod usage;
mod wiring;

use std::process::ExitCode;

use crate::cli::Cli;
use crate::commands::Invocation;
use crate::logs::Logs;
use crate::project::Project;

fn main() -> ExitCode {
    run(Cli::read()).unwrap_or_else(|error| {
        terminal::complain(&format!("error: {}", errors_core::printable(&format!("{error:#}"))));
        ExitCode::FAILURE
    })
}

fn run(Cli { command, flags }: Cli) -> anyhow::Result<ExitCode> {
    let logs = Logs::start(&flags.logs)?;
    let project = Project::find(flags.project.as_deref())?;
    let runtime = tokio::runtime::Runtime::new()?;
    let status = runtime.block_on(command.run(Invocation { flags, project, logs }));
    // Dropping the runtime would wait for a read of stdin, which may never end. Each command has
    // already waited for the work that matters.
    runtime.shutdown_background();
    status
}
