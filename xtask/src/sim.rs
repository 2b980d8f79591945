//! `cargo xtask sim`: the simulation in `tests/sim`.

use std::env;
use std::path::Path;

use anyhow::Result;
use xshell::cmd;

use crate::workspace::{Workspace, cargo};

/// Enough for every fault to strike, and few enough to need no optimized build.
const QUICK_SEEDS: &str = "100";

pub(crate) fn run(workspace: &Workspace, flags: &[String]) -> Result<()> {
    let run = ["run", "--profile", "sim", "--package", "sim", "--"];
    Ok(cargo(&workspace.sh).args(run).args(flags).run()?)
}

/// Runs the simulation that [`Workspace::build`] has left beside `bursar`.
pub(crate) fn quick_batch(workspace: &Workspace, bursar: &Path) -> Result<()> {
    let sim = bursar.with_file_name(format!("sim{}", env::consts::EXE_SUFFIX));
    Ok(cmd!(workspace.sh, "{sim} --seeds {QUICK_SEEDS}").run()?)
}
