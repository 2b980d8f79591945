//! Development tasks, run as `cargo xtask TASK`. Each task is one module.

#![expect(clippy::print_stderr, reason = "progress is this program's output")]

mod bench;
mod codegen;
mod dist;
mod embed;
mod fixture;
mod interop;
mod peers;
mod python_client;
mod release;
mod sim;
mod test;
mod test_errors;
mod tidy;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

use crate::workspace::Workspace;

/// Development tasks for Bursar.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run tidy, every unit, doc and black-box test but the error suite, and a short simulation.
    Test {
        /// Run only the tests whose name contains this.
        filter: Option<String>,
    },
    /// Simulate payments under faults, in an optimized build.
    #[command(disable_help_flag = true)]
    Sim {
        /// The simulation's own flags; see `cargo xtask sim --help`.
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        flags: Vec<String>,
    },
    /// Measure the release build beside its peers, and print the ratios.
    #[command(disable_help_flag = true)]
    Bench {
        /// What to measure; see `cargo xtask bench --help`.
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        races: Vec<String>,
    },
    /// Provoke every error code through the binary, and check each error. Needs only Rust.
    TestErrors {
        /// Run only the scenarios whose code or description contains this.
        filter: Option<String>,
    },
    /// Make the release archive, and prove that it works outside the checkout.
    Dist(dist::Flags),
    /// Run each embeddable crate's example from a new crate, as a git dependency.
    Embed,
    /// Check what each crate depends on, the size of each file, and the tests that guarantees name.
    Tidy,
    /// Write the generated pages of docs/reference, and docs/schemas, from the code.
    Codegen {
        /// Write nothing, and fail if a file is stale.
        #[arg(long)]
        check: bool,
    },
    /// Keep the stored formats of today in tests/fixtures.
    Fixture {
        /// Replace the fixture that these formats have. Never do so after their release.
        #[arg(long)]
        overwrite: bool,
    },
    /// Run the official MCP clients against Bursar and a Surfpool node.
    Interop {
        /// Run only the suites whose file name contains this.
        filter: Option<String>,
    },
}

fn main() -> ExitCode {
    let Err(error) = run(Task::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(task: Task) -> anyhow::Result<()> {
    let workspace = Workspace::locate()?;
    match task {
        Task::Test { filter } => test::run(&workspace, filter.as_deref()),
        Task::TestErrors { filter } => test_errors::run(&workspace, filter.as_deref()),
        Task::Codegen { check } => codegen::run(&workspace, check),
        Task::Sim { flags } => sim::run(&workspace, &flags),
        Task::Dist(flags) => dist::run(&workspace, flags),
        Task::Embed => embed::run(&workspace),
        Task::Bench { races } => bench::run(&workspace, &races),
        Task::Tidy => tidy::run(&workspace),
        Task::Fixture { overwrite } => fixture::run(&workspace, overwrite),
        Task::Interop { filter } => interop::run(&workspace, filter.as_deref()),
    }
}
