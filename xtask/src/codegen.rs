//! `cargo xtask codegen`: the docs and Python classes that are made from the code.

mod built_in;
mod commands;
mod errors;
mod keys;
mod python;
mod recipes;
mod schemas;
mod table;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::workspace::Workspace;

/// Writes each file that is stale or, with `check`, fails if there is one.
pub(crate) fn run(workspace: &Workspace, check: bool) -> Result<()> {
    let root = workspace.root();
    let mut files = schemas::files(&root)?;
    files.push(("docs/reference/errors.md", errors::page()?));
    files.push(("crates/bursar/python/src/bursar/errors.py", python::errors()?));
    files.push((recipes::PAGE, recipes::page(&root)?));
    files.push(("docs/reference/keys.md", keys::page(&root)?));
    let binary = workspace.build()?;
    let bursar = |arguments: &[&str]| printed(&binary, arguments);
    files.push(("docs/reference/commands.md", commands::page(bursar)?));
    let tools = bursar(&["tools", "--json"])?;
    files.push(("docs/reference/built-in-tools.md", built_in::page(&tools)?));
    update(&root, &files, check)?;
    eprintln!("codegen: {} files are up to date", files.len());
    Ok(())
}

/// What the binary prints with no project, variable or terminal, each of which would show in it.
fn printed(binary: &Path, arguments: &[&str]) -> Result<String> {
    let sh = Shell::new()?;
    let folder = sh.create_temp_dir()?;
    sh.change_dir(folder.path());
    let command = cmd!(sh, "{binary} {arguments...}").env_clear().env("HOME", folder.path());
    Ok(String::from_utf8(command.quiet().output()?.stdout)?)
}

fn update(root: &Path, files: &[(&str, String)], check: bool) -> Result<()> {
    let mut stale = Vec::new();
    for (name, text) in files {
        let path = root.join(name);
        // Git may have checked it out with CRLF.
        if fs::read_to_string(&path).is_ok_and(|old| old.lines().eq(text.lines())) {
            continue;
        }
        if check {
            stale.push(*name);
        } else {
            fs::create_dir_all(path.parent().unwrap_or(root))?;
            fs::write(&path, text).with_context(|| format!("cannot write {name}"))?;
        }
    }
    ensure!(stale.is_empty(), "stale: {}; run `cargo xtask codegen`", stale.join(", "));
    Ok(())
}

#[cfg(test)]
mod tests;
