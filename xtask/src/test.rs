//! `cargo xtask test`: everything that needs only Rust and a C compiler, but the error suite.

use anyhow::Result;

use crate::workspace::{Workspace, cargo};
use crate::{codegen, sim, tidy};

pub(crate) fn run(workspace: &Workspace, filter: Option<&str>) -> Result<()> {
    tidy::run(workspace)?;
    codegen::run(workspace, true)?;
    // The black-box suites run the binary, which `cargo test` alone does not build.
    let bursar = workspace.build()?;
    let test = cargo(&workspace.sh).args(["test", "--workspace", "--no-fail-fast"]).args(filter);
    // `test-errors` runs that one.
    test.args(["--", "--skip=error-suite"]).run()?;
    if filter.is_none_or(|filter| filter == "sim") {
        sim::quick_batch(workspace, &bursar)?;
    }
    Ok(())
}
