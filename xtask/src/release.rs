//! The release binary, compiled for the work that servers do most, and linked with the functions
//! that do it side by side.
//!
//! It is built three times: to count which branches that work takes, to be optimized for those and
//! watched under callgrind, and to be linked in the order that callgrind saw. A server runs about a
//! tenth of its code, which a plain link scatters over most of its pages.

mod workload;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, cmd};

use self::workload::Workload;
use crate::workspace::{Workspace, cargo};

/// Only here does Rust link with lld, which takes an order.
const TUNED_TARGET: &str = "x86_64-unknown-linux-gnu";
/// How LLVM is to use the counts. A call runs through much code once, and waits for it to be fetched.
const TUNING: [&str; 5] = [
    // By LLVM's own measure, the loops that sign and hash would leave the path of a call cold.
    "-profile-summary-hot-count=200",
    // Each copy of an inlined function is fetched anew, so being hot earns no extra inlining.
    "-hot-callsite-threshold=250",
    "-inline-enable-cost-benefit-analysis=false",
    // The blocks that never ran, and only those, move out of their functions.
    "-enable-split-machine-functions",
    "-mfs-psi-cutoff=0",
];

/// A release build, with flags for every crate in it.
pub(crate) struct Build<'a> {
    workspace: &'a Workspace,
    /// Naming it keeps the flags from build scripts and macros.
    target: String,
    flags: Vec<String>,
}

impl Build<'_> {
    pub(crate) fn cargo(&self, command: &str) -> Cmd<'_> {
        let given = env::var("RUSTFLAGS").unwrap_or_default();
        let all = given.split_whitespace().chain(self.flags.iter().map(String::as_str));
        cargo(&self.workspace.sh)
            .args([command, "--release", "--locked", "--target", &self.target])
            .env("CARGO_ENCODED_RUSTFLAGS", Vec::from_iter(all).join("\u{1f}"))
    }

    /// Gives the binary's path. Only its last step takes `flags`.
    fn bursar(&self, flags: &[&str]) -> Result<PathBuf> {
        self.cargo("rustc").args(["--package=bursar", "--bin=bursar", "--"]).args(flags).run()?;
        Ok(self.folder()?.join(format!("bursar{EXE_SUFFIX}")))
    }

    /// Where its programs are put.
    pub(crate) fn folder(&self) -> Result<PathBuf> {
        Ok(self.workspace.target()?.join(&self.target).join("release"))
    }
}

/// Gives its path, and the build that made it.
pub(crate) fn build(workspace: &Workspace) -> Result<(PathBuf, Build<'_>)> {
    let sh = &workspace.sh;
    let target = cmd!(sh, "rustc --print host-tuple").read()?;
    let mut build = Build { workspace, target, flags: Vec::new() };
    if build.target != TUNED_TARGET {
        return Ok((build.bursar(&[])?, build));
    }
    cmd!(sh, "valgrind --version").read().context("Install valgrind, which orders the binary")?;
    let libraries = cmd!(sh, "rustc --print target-libdir").read()?;
    let profdata = Path::new(&libraries).with_file_name("bin").join("llvm-profdata");
    ensure!(profdata.exists(), "Run `rustup component add llvm-tools`, for llvm-profdata");

    build.flags = vec!["-Cprofile-generate".to_owned()];
    let workload = Workload::new(&build.bursar(&[])?)?;
    let (counts, profile) = (workload.branch_counts()?, build.folder()?.join("bursar.profdata"));
    cmd!(sh, "{profdata} merge --output={profile} {counts...}").run()?;

    build.flags = vec![format!("-Cprofile-use={}", profile.display())];
    build.flags.extend(TUNING.map(|option| format!("-Cllvm-args={option}")));
    let workload = Workload::new(&build.bursar(&["-Cstrip=none"])?)?;
    let (profiles, mut seen) = (workload.call_graphs()?, BTreeSet::new());
    let functions =
        profiles.iter().flat_map(|it| most_called_first(it)).filter(|it| seen.insert(*it));
    let order = build.folder()?.join("function-order.txt");
    sh.write_file(&order, Vec::from_iter(functions).join("\n"))?;

    let ordered = format!("-Clink-arg=-Wl,--symbol-ordering-file={}", order.display());
    // The profiles also name the functions of the system's libraries.
    let flags = [&ordered, "-Clink-arg=-Wl,--no-warn-symbol-ordering"];
    Ok((build.bursar(&flags)?, build))
}

/// In callgrind's format a line `cfn=NAME` is followed by `calls=COUNT …`. A name that ends in `'2`
/// is of a recursive call.
fn most_called_first(profile: &str) -> Vec<&str> {
    let (mut calls, mut called) = (BTreeMap::<&str, u64>::new(), "");
    for (key, value) in profile.lines().filter_map(|line| line.split_once('=')) {
        let first = value.split(['\'', ' ']).next().unwrap_or_default();
        match key {
            "cfn" => called = first,
            "calls" => *calls.entry(called).or_default() += first.parse().unwrap_or(0),
            _ => {}
        }
    }
    let mut functions = Vec::from_iter(calls.keys().copied());
    functions.sort_by_key(|name| Reverse(calls[name]));
    functions
}

#[cfg(test)]
mod tests;
