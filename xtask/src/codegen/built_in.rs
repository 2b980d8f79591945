//! `docs/reference/built-in-tools.md`, from the list of tools that the binary prints.

use std::fmt::Write;

use anyhow::{Context, Result};
use serde_json::Value;

use super::table;

const INTRODUCTION: &str = "\
<!-- Made by `cargo xtask codegen`. Edit the manifests of the built-in tools. -->

# Built-in tools

This page shows each tool as an agent sees it. The results and the rules are under
[payments](payments.md), [purchases](purchases.md), [batches](payouts.md#batches) and
[task budgets](task-budgets.md).
";

/// `list` is what `bursar tools --json` prints where there is no tool file.
pub(super) fn page(list: &str) -> Result<String> {
    let list: Value = serde_json::from_str(list)?;
    let mut page = String::from(INTRODUCTION);
    for tool in list["tools"].as_array().context("the list has no tools")? {
        let name = tool["name"].as_str().context("a tool has no name")?;
        let description = tool["description"].as_str().unwrap_or_default();
        let arguments = table::of("Argument", &tool["input_schema"]);
        write!(page, "\n## `{name}`\n\n{description}\n\n{arguments}")?;
    }
    Ok(page)
}
