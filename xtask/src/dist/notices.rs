//! The licences of the crates that are linked into the binary, from the files that they ship.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};
use xshell::Shell;

use crate::workspace::cargo;

const INTRODUCTION: &str = "\
Third-party notices for Bursar

The program contains the Rust standard library (MIT OR Apache-2.0) and the crates below, unmodified.
Each one's source is published on crates.io under its name and version. After the list come the
licence and notice files that they ship, each text once. Where a crate ships none, its licence has
its standard text, such as that of LICENSE-APACHE or LICENSE-MIT, and its authors hold the copyright.
";

const NOTICE_NAMES: [&str; 6] = ["licens", "licenc", "unlicens", "copying", "copyright", "notice"];

pub(super) fn text(sh: &Shell, target: &str) -> Result<String> {
    let mut list = String::new();
    let mut shippers: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (name, package) in linked(sh, target)? {
        let manifest = Path::new(package["manifest_path"].as_str().context("no manifest")?);
        let notices = notices_in(manifest.parent().context("no folder")?)?;
        let licence = package["license"].as_str();
        ensure!(licence.is_some() || !notices.is_empty(), "`{name}` states no licence");

        writeln!(list, "{name}: {}", licence.unwrap_or("see its files"))?;
        let authors = package["authors"].as_array().filter(|_| notices.is_empty());
        let sources = [&package["repository"]].into_iter().chain(authors.into_iter().flatten());
        sources.filter_map(Value::as_str).try_for_each(|source| writeln!(list, "    {source}"))?;
        for notice in notices {
            shippers.entry(notice).or_default().insert(name.clone());
        }
    }
    let mut text = format!("{INTRODUCTION}\n{list}");
    for (notice, names) in shippers {
        writeln!(
            text,
            "\n{:=<80}\n{}\n{:-<80}\n{notice}",
            "",
            Vec::from_iter(names).join("\n"),
            ""
        )?;
    }
    Ok(text)
}

/// Each outside crate's metadata, by `name vVERSION`.
fn linked(sh: &Shell, target: &str) -> Result<BTreeMap<String, Value>> {
    // Only the tree knows which features `bursar` has when it is built alone.
    let tree = ["tree", "--locked", "--package=bursar", "--edges=normal,no-proc-macro"];
    let tree = cargo(sh).args(tree).args(["--prefix=none", "--target", target]).read()?;
    let names = BTreeSet::from_iter(tree.lines().map(|line| line.trim_end_matches(" (*)")));

    let metadata = ["metadata", "--locked", "--format-version=1", "--filter-platform", target];
    let metadata: Value = serde_json::from_str(&cargo(sh).args(metadata).read()?)?;
    let packages = metadata["packages"].as_array().context("no packages")?;
    let named = |it: &Value| Some(format!("{} v{}", it["name"].as_str()?, it["version"].as_str()?));
    let outside = packages.iter().filter(|package| !package["source"].is_null());
    let outside = outside.filter_map(|package| Some((named(package)?, package.clone())));
    Ok(outside.filter(|(name, _)| names.contains(name.as_str())).collect())
}

/// At any depth, since a crate may bundle a C library with a licence of its own.
fn notices_in(folder: &Path) -> Result<Vec<String>> {
    let is_notice = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_named = NOTICE_NAMES.iter().any(|start| name.starts_with(start));
        is_named && !name.ends_with(".rs") && entry.file_type().is_file()
    };
    let mut notices = Vec::new();
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if is_notice(&entry) {
            let text = String::from_utf8_lossy(&fs::read(entry.path())?).replace("\r\n", "\n");
            notices.push(text.trim_matches('\n').to_owned());
        }
    }
    Ok(notices)
}
