//! A seeded simulation of Bursar's payment code under faults. See `docs/internals/simulation.md`.
//!
//! A seed draws a [scenario], in which [agents] call the real tools in several [process]es while
//! [faults] strike them and the [network], and an [operator] approves, freezes and edits the
//! [rules]. Then the faults stop, and the [check]s compare what the agents were told, what the
//! operator did and what the ledger holds with the cluster.

#![expect(clippy::print_stdout, clippy::print_stderr, reason = "the report is the output")]

mod agents;
mod batch;
mod check;
mod copies;
mod dice;
mod faults;
mod money;
mod network;
mod operator;
mod process;
mod rules;
mod run;
mod scenario;
mod shared;
mod signer;
mod tally;
mod trace;
mod world;

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::thread;

use anyhow::{Context, Result};
use clap::Parser;
use sandbox::Executor;

use crate::scenario::Length;

/// Simulates Bursar's payments under faults, and checks the outcome against the cluster.
#[derive(Parser)]
#[command(bin_name = "cargo xtask sim")]
struct Flags {
    /// How many seeds to run.
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// The first of them.
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// Run this seed alone, and print everything that happens in it.
    #[arg(long, conflicts_with_all = ["seeds", "first", "threads"])]
    seed: Option<u64>,
    /// How many payments a seed makes.
    #[arg(long, value_enum, default_value_t = Length::Short)]
    length: Length,
    /// How many seeds to run at once [default: one for each core]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
}

fn main() -> ExitCode {
    let Err(error) = simulate(&Flags::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn simulate(flags: &Flags) -> Result<()> {
    if let Some(seed) = flags.seed {
        let report = run::seed(seed, flags.length, &Executor::new(), true);
        println!("{}", report.trace.join("\n"));
        return report.verdict.with_context(|| format!("seed {seed} failed"));
    }
    let end = flags.first.checked_add(flags.seeds).context("the last seed is too large")?;
    let threads = flags.threads.map_or_else(thread::available_parallelism, Ok)?;
    batch::run(flags.first..end, flags.length, threads)
}
