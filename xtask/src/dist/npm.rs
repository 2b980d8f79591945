//! The npm package. Its command is the binary itself, so no script runs to install or start it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use xshell::{Shell, cmd};

use super::LICENCES;

/// `staged` has `program` and the licences. Gives the package, which is written to `folder`.
pub(super) fn pack(staged: &Path, program: &str, version: &str, folder: &Path) -> Result<PathBuf> {
    let sh = Shell::new()?;
    let scratch = sh.create_temp_dir()?;
    sh.change_dir(scratch.path());
    for file in LICENCES.into_iter().chain([program, "README.md"]) {
        sh.copy_file(staged.join(file), ".")?;
    }
    let ask = |fact: &str| cmd!(sh, "node --print process.{fact}").quiet().read();
    let manifest = json!({
        "name": "bursar",
        "version": version,
        "description": "An MCP server that lets agents call tools and pay on Solana, under a policy",
        "license": "MIT OR Apache-2.0",
        "bin": {"bursar": program},
        "os": [ask("platform")?],
        "cpu": [ask("arch")?],
    });
    sh.write_file("package.json", format!("{manifest:#}\n"))?;
    Ok(folder.join(cmd!(sh, "npm pack --silent --pack-destination {folder}").read()?))
}
