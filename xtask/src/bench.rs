//! `cargo xtask bench`: the benchmark in `tests/bench`, on the release build.

use std::env;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::workspace::Workspace;
use crate::{peers, release};

pub(crate) fn run(workspace: &Workspace, races: &[String]) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "The benchmark reads /proc, so it needs Linux.");
    let sh = Shell::new()?;
    sh.change_dir(workspace.root().join("tests/interop"));
    peers::npm_packages(&sh)?;
    cmd!(sh, "npm run --silent build").run()?;
    let (bursar, build) = release::build(workspace)?;
    let programs = [
        ("BENCH_X402", sh.current_dir().join("dist/bench")),
        ("BENCH_TOOLBOX", peers::toolbox(&sh)?),
        ("BENCH_POSTGRES", peers::postgres(&sh)?),
        ("BENCH_SURFNODE", peers::surfnode(workspace)?),
        ("BENCH_BURSAR", bursar),
    ];
    // With both packages, the dependencies have the features that they were just built with.
    build.cargo("build").args(["--package=bursar", "--package=bench", "--bin=bench"]).run()?;
    let bench = build.folder()?.join("bench");

    // Ledgers must be on a disk, and `/tmp` is often in memory.
    let scratch = env::var_os("TMPDIR").unwrap_or_else(|| "/var/tmp".into());
    Ok(cmd!(sh, "{bench} {races...}").envs(programs).env("TMPDIR", scratch).run()?)
}
