//! The checkout that xtask was built from, and how to run cargo in it.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::{Cmd, Shell, cmd};

pub(crate) struct Workspace {
    /// Its working folder is the workspace's root.
    pub(crate) sh: Shell,
    /// The output of `cargo metadata --no-deps`.
    pub(crate) metadata: Value,
}

impl Workspace {
    pub(crate) fn locate() -> Result<Self> {
        let sh = Shell::new()?;
        sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask has moved")?);
        let metadata = cargo(&sh).args(["metadata", "--format-version=1", "--no-deps"]).read()?;
        Ok(Self { sh, metadata: serde_json::from_str(&metadata)? })
    }

    pub(crate) fn root(&self) -> PathBuf {
        self.sh.current_dir()
    }

    pub(crate) fn target(&self) -> Result<&Path> {
        self.metadata["target_directory"].as_str().map(Path::new).context("no target folder")
    }

    /// Builds everything, and returns the path of the `bursar` binary.
    ///
    /// Cargo picks features from the packages and targets that it is asked for. This selection
    /// gives the same ones as `cargo test --workspace`, so no dependency is compiled twice.
    pub(crate) fn build(&self) -> Result<PathBuf> {
        cargo(&self.sh).args(["build", "--workspace", "--all-targets"]).run()?;
        Ok(self.target()?.join("debug").join(format!("bursar{}", env::consts::EXE_SUFFIX)))
    }

    /// The program that runs the unit tests of `library`.
    pub(crate) fn unit_tests(&self, library: &str) -> Result<PathBuf> {
        let build = ["build", "--workspace", "--all-targets", "--quiet", "--message-format=json"];
        let messages = cargo(&self.sh).args(build).read()?;
        (messages.lines().flat_map(serde_json::from_str::<Value>))
            .filter(|built| built["target"]["name"] == library && built["profile"]["test"] == true)
            .find_map(|built| built["executable"].as_str().map(PathBuf::from))
            .with_context(|| format!("`{library}` has no unit tests"))
    }
}

/// The cargo that started xtask.
pub(crate) fn cargo(sh: &Shell) -> Cmd<'_> {
    let cargo = env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    // `cargo run` describes xtask's own package in these. Some build scripts watch them, and would
    // run again whenever a build through xtask follows a direct one.
    env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        .fold(cmd!(sh, "{cargo}"), Cmd::env_remove)
}
