//! The `bursar` program: an MCP server that lets agents call tools and pay on Solana.
//!
//! This crate parses flags and talks to the terminal. The `runtime` crate puts the libraries
//! together, and the rules about money live in those.
//!
//! ```text
//! bursar init
//! bursar call x402_query_balance
//! ```

mod advice;
mod commands;
mod elapsed;
mod flags;
mod logs;
mod open_files;
mod path_argument;
mod payment_view;
mod table;
mod terminal;
mod usage;

use std::process::ExitCode;
use std::sync::Arc;

use runtime::project::Project;
use tokio::runtime::Builder;

use crate::commands::Cli;
use crate::commands::Invocation;
use crate::logs::Logs;

/// Calls make many small allocations, for which this is quicker than the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Each has a stack of 2 MiB. The ledger takes at most 50 of them.
const BLOCKING_THREADS: usize = 96;

fn main() -> ExitCode {
    run(Cli::read()).unwrap_or_else(|error| {
        terminal::complain(&format!("error: {}", errors_core::printable(&format!("{error:#}"))));
        ExitCode::FAILURE
    })
}

fn run(Cli { command, flags }: Cli) -> anyhow::Result<ExitCode> {
    let logs = Logs::start(&flags.logs, command.serves())?;
    open_files::raise_limit();
    let project = Project::find(flags.project.as_deref())?;
    // Waking another thread costs more than most steps of a call. What is slow, such as the ledger
    // and the sandbox, runs on the blocking pool either way.
    let mut builder = match command.serves_many() {
        true => Builder::new_multi_thread(),
        false => Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().max_blocking_threads(BLOCKING_THREADS).build()?;
    let status = runtime.block_on(command.run(Invocation {
        flags,
        project,
        logs: logs.clone(),
        calls: Arc::default(),
    }));
    // Dropping the runtime would wait for a read of stdin, which may never end. Each command has
    // already waited for the work that matters.
    runtime.shutdown_background();
    logs.close();
    status
}
