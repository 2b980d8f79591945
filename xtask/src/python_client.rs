//! The Python package in `crates/bursar/python`, checked and installed as a user would.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, TempDir, cmd};

use crate::workspace::Workspace;

/// A fresh virtual environment outside the checkout, which is removed when this is dropped.
pub(crate) struct Installed(TempDir);

impl Installed {
    /// `tools` is a Python that has ruff, mypy and the MCP SDK.
    pub(crate) fn after_checks(workspace: &Workspace, tools: &Path) -> Result<Self> {
        let sh = Shell::new()?;
        sh.change_dir(workspace.root().join("crates/bursar/python"));
        cmd!(sh, "{tools} -m ruff check --no-cache").run()?;
        cmd!(sh, "{tools} -m ruff format --no-cache --check").run()?;
        cmd!(sh, "{tools} -m mypy --strict --cache-dir=/dev/null src recipes tests").run()?;

        let installed = Self(sh.create_temp_dir()?);
        let (folder, python) = (installed.0.path(), installed.python());
        let pins = sh.read_file(workspace.root().join("tests/interop/python/requirements.txt"))?;
        let sdk = pins.lines().find(|line| line.starts_with("mcp=="));
        cmd!(sh, "{tools} -m venv {folder}").run()?;
        cmd!(sh, "{python} -m pip install --quiet --no-compile {sdk...} .").run()?;
        Ok(installed)
    }

    pub(crate) fn python(&self) -> PathBuf {
        self.0.path().join("bin/python")
    }
}
