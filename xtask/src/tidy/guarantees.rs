//! Every test that the manual names for a guarantee is in the file that it names.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

const PAGE: &str = "docs/internals/guarantee-tests.md";

pub(super) fn missing_tests(root: &Path) -> Result<Vec<String>> {
    let page = fs::read_to_string(root.join(PAGE))?;
    let rows =
        Vec::from_iter(page.lines().filter_map(|it| it.strip_prefix("- `")?.split_once("`: ")));
    ensure!(!rows.is_empty(), "{PAGE} has no list of tests");
    let mut problems = Vec::new();
    for (file, cell) in rows {
        let Ok(source) = fs::read_to_string(root.join(file)) else {
            problems.push(format!("{PAGE} names {file}, which cannot be read"));
            continue;
        };
        let absent = missing(file, cell, &source).into_iter();
        problems.extend(absent.map(|name| format!("{PAGE} names `{name}`, which {file} lacks")));
    }
    Ok(problems)
}

/// A Rust test is named in backticks. A TypeScript test is named in quotes, by a part of its title
/// or by several with `…` between them.
fn missing<'a>(file: &str, cell: &'a str, source: &str) -> Vec<&'a str> {
    let is_rust = file.ends_with(".rs");
    let exists = |name: &str| {
        if is_rust {
            source.contains(&format!("fn {name}("))
        } else {
            source.lines().any(|line| name.split(" … ").all(|part| line.contains(part)))
        }
    };
    let names = cell.split(if is_rust { '`' } else { '"' }).skip(1).step_by(2);
    names.filter(|name| !exists(name)).collect()
}

#[cfg(test)]
mod tests;
