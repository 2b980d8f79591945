//! Bursar and its peers, measured in turns. Run it with `cargo xtask bench`, on Linux.
//!
//! A missed target is reported and is no failure. A wrong answer is one, since it would make the
//! figure beside it meaningless.

#![expect(clippy::print_stdout, clippy::print_stderr, reason = "the report is the output")]

mod bare_server;
mod harness;
mod races;
mod report;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;

use crate::races::Race;

/// Measures Bursar beside its peers.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Flags {
    /// What to measure; by default, all of it.
    races: Vec<Race>,
    #[command(flatten)]
    programs: Programs,
}

/// What xtask has built or found.
#[derive(clap::Args)]
struct Programs {
    #[arg(long, env = "BENCH_BURSAR", hide = true)]
    bursar: PathBuf,
    #[arg(long, env = "BENCH_TOOLBOX", hide = true)]
    toolbox: PathBuf,
    #[arg(long, env = "BENCH_SURFNODE", hide = true)]
    surfnode: PathBuf,
    /// The folder of `initdb`.
    #[arg(long, env = "BENCH_POSTGRES", hide = true)]
    postgres: PathBuf,
    /// The folder of the compiled `seller.js` and `buyer.js`.
    #[arg(long, env = "BENCH_X402", hide = true)]
    x402: PathBuf,
}

fn main() -> Result<()> {
    if let Ok(upstream) = std::env::var(bare_server::UPSTREAM) {
        return bare_server::serve(upstream);
    }
    let Flags { mut races, programs } = Flags::parse();
    if races.is_empty() {
        races = <Race as clap::ValueEnum>::value_variants().to_vec();
    }
    let mut rows = Vec::new();
    for race in races {
        eprintln!("measuring: {race:?}");
        let measured = race.run(&programs).with_context(|| format!("{race:?} broke off"))?;
        measured.iter().for_each(|row| eprintln!("  {row}"));
        rows.extend(measured);
    }
    println!("\n{}", report::table(&rows));
    Ok(())
}
