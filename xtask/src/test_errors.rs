//! `cargo xtask test-errors`: every error code, provoked through the binary.

use anyhow::Result;

use crate::workspace::{Workspace, cargo};

pub(crate) fn run(workspace: &Workspace, filter: Option<&str>) -> Result<()> {
    workspace.build()?;
    // With `--package`, cargo would pick other features and compile the dependencies again.
    cargo(&workspace.sh).args(["test", "--workspace", "--test", "errors"]).args(filter).run()?;
    Ok(())
}
