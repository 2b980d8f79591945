//! `cargo xtask fixture`: keeps what the binary stores today, for the tests of later releases.

use anyhow::Result;

use crate::workspace::{Workspace, cargo};

pub(crate) fn run(workspace: &Workspace, overwrite: bool) -> Result<()> {
    workspace.build()?;
    cargo(&workspace.sh)
        .args(["test", "--workspace", "--test", "black_box", "--", "--ignored", "formats::making"])
        .envs(overwrite.then_some(("BURSAR_OVERWRITE_FIXTURE", "1")))
        .run()?;
    Ok(())
}
