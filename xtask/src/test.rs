//! `cargo xtask test`: everything that needs only Rust and a C compiler.

use anyhow::Result;

use crate::tidy;
use crate::workspace::{Workspace, cargo};

pub(crate) fn run(workspace: &Workspace, filter: Option<&str>) -> Result<()> {
    tidy::run(workspace)?;
    // The black-box suites run the binary, which `cargo test` alone does not build.
    workspace.build()?;
    cargo(&workspace.sh).args(["test", "--workspace", "--no-fail-fast"]).args(filter).run()?;
    Ok(())
}
