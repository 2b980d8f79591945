//! Development tasks, run as `cargo xtask TASK`. Each task is one module.

#![expect(clippy::print_stderr, reason = "progress is this program's output")]

mod interop;
mod peers;
mod test;
mod tidy;
mod workspace;

use clap::Parser;

use crate::workspace::Workspace;

/// Development tasks for Bursar.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run tidy and every unit, doc and black-box test. Needs only Rust and a C compiler.
    Test {
        /// Run only the tests whose name contains this.
        filter: Option<String>,
    },
    /// Check what each crate depends on, and the size of each source file.
    Tidy,
    /// Run the official MCP clients against Bursar and a Surfpool node.
    Interop {
        /// Run only the suites whose file name contains this.
        filter: Option<String>,
    },
}

fn main() -> anyhow::Result<()> {
    let task = Task::parse();
    let workspace = Workspace::locate()?;
    match task {
        Task::Test { filter } => test::run(&workspace, filter.as_deref()),
        Task::Tidy => tidy::run(&workspace),
        Task::Interop { filter } => interop::run(&workspace, filter.as_deref()),
    }
}
