//! `cargo xtask test`: everything that needs only Rust and a C compiler.

use anyhow::Result;

use crate::workspace::{Workspace, cargo};
use crate::{codegen, tidy};

pub(crate) fn run(workspace: &Workspace, filter: Option<&str>) -> Result<()> {
    tidy::run(workspace)?;
    codegen::run(workspace, true)?;
    // The black-box suites run the binary, which `cargo test` alone does not build.
    workspace.build()?;
    cargo(&workspace.sh).args(["test", "--workspace", "--no-fail-fast"]).args(filter).run()?;
    Ok(())
}
