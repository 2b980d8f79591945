//! The code in `docs/reference/recovery.md`, from the files that the interop suite runs.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub(super) const PAGE: &str = "docs/reference/recovery.md";
const FOLDER: &str = "crates/bursar/python/recipes";

pub(super) fn page(root: &Path) -> Result<String> {
    let mut recipes = BTreeMap::new();
    for entry in fs::read_dir(root.join(FOLDER))? {
        let path = entry?.path();
        if path.extension().is_some_and(|kind| kind == "py") {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            recipes.insert(name, fs::read_to_string(&path)?);
        }
    }
    fill(&fs::read_to_string(root.join(PAGE))?, recipes).with_context(|| format!("in {PAGE}"))
}

/// Makes each Python block the text of the recipe that was last linked to.
fn fill(page: &str, mut recipes: BTreeMap<String, String>) -> Result<String> {
    let link = format!("](../../{FOLDER}/");
    let (mut filled, mut lines, mut linked) = (Vec::new(), page.lines(), "");
    while let Some(line) = lines.next() {
        filled.push(line.to_owned());
        if let Some((name, _)) = line.split_once(&link).and_then(|(_, rest)| rest.split_once(')')) {
            linked = name;
        } else if line == "```python" {
            let code = recipes.remove(linked).context("a block follows no link to a new recipe")?;
            ensure!(lines.any(|old| old == "```"), "the block of {linked} has no end");
            filled.push(format!("{code}```"));
        }
    }
    ensure!(recipes.is_empty(), "no block shows {:?}", recipes.keys());
    Ok(filled.join("\n") + "\n")
}

#[cfg(test)]
mod tests;
