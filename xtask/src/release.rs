//! The release binary, with the functions that serve calls linked side by side.
//!
//! A server runs about a tenth of its code, which a plain link scatters over most of its pages. So
//! the binary is built, watched at work under callgrind, and built again in that order.

mod workload;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::cmd;

use crate::workspace::{Workspace, cargo};

/// Gives its path.
pub(crate) fn build(workspace: &Workspace) -> Result<PathBuf> {
    let (sh, folder) = (&workspace.sh, workspace.target()?.join("release"));
    let binary = folder.join(format!("bursar{EXE_SUFFIX}"));
    let rustc = |flags: &[&str]| {
        let command = ["rustc", "--release", "--locked", "--package=bursar", "--bin=bursar", "--"];
        cargo(sh).args(command).args(flags).run()
    };
    // Only there does Rust link with lld, which takes an order.
    if !cfg!(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")) {
        return Ok(rustc(&[]).map(|()| binary)?);
    }
    cmd!(sh, "valgrind --version").read().context("Install valgrind, which orders the binary")?;

    rustc(&["-Cstrip=none"])?;
    let (profiles, mut seen) = (workload::profiles(&binary)?, BTreeSet::new());
    let functions =
        profiles.iter().flat_map(|it| most_called_first(it)).filter(|it| seen.insert(*it));
    let order = folder.join("function-order.txt");
    sh.write_file(&order, Vec::from_iter(functions).join("\n"))?;

    let ordered = format!("-Clink-arg=-Wl,--symbol-ordering-file={}", order.display());
    // The profiles also name the functions of the system's libraries.
    rustc(&[&ordered, "-Clink-arg=-Wl,--no-warn-symbol-ordering"])?;
    Ok(binary)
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
