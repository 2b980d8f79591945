//! `cargo xtask interop`: the suites in `tests/interop`, which need outside programs.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::peers;
use crate::workspace::Workspace;

pub(crate) fn run(workspace: &Workspace, filter: Option<&str>) -> Result<()> {
    let sh = Shell::new()?;
    sh.change_dir(workspace.root().join("tests/interop"));

    // The quick steps come first, so that their failures do not wait for the long builds.
    peers::npm_packages(&sh)?;
    sh.remove_path("dist")?;
    cmd!(sh, "npm run --silent build").run()?;
    cmd!(sh, "npm run --silent lint").run()?;
    let suites = suites(&sh, filter.unwrap_or_default())?;

    let surfnode = peers::surfnode(workspace)?;
    let bursar = workspace.build()?;
    cmd!(sh, "node --enable-source-maps --test --test-reporter=spec {suites...}")
        .env("INTEROP_BURSAR", bursar)
        .env("INTEROP_SURFNODE", surfnode)
        .run()?;
    Ok(())
}

fn suites(sh: &Shell, filter: &str) -> Result<Vec<PathBuf>> {
    let mut files = sh.read_dir("dist")?;
    files.retain(|file| {
        let name = file.file_name().and_then(|name| name.to_str()?.strip_suffix(".test.js"));
        name.is_some_and(|name| name.contains(filter))
    });
    ensure!(!files.is_empty(), "No suite in tests/interop/src has `{filter}` in its name.");
    Ok(files)
}
