//! No top-level module of a crate depends on itself through others.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use regex::Regex;
use walkdir::WalkDir;

/// `source` is a crate's `src`.
pub(super) fn in_crate(source: &Path) -> Result<Option<String>> {
    let mut modules = BTreeMap::<String, String>::new();
    for entry in WalkDir::new(source) {
        let path = entry?.into_path();
        let name = path.strip_prefix(source)?.with_extension("");
        if path.extension().is_some_and(|it| it == "rs") && !name.iter().any(|it| it == "tests") {
            let module = name.iter().next().unwrap_or_default().to_string_lossy().into_owned();
            *modules.entry(module).or_default() += &fs::read_to_string(&path)?;
        }
    }
    let root = modules.remove("lib").or_else(|| modules.remove("main")).unwrap_or_default();
    let circle = Vec::from_iter(in_circles(&root, &modules)?).join(", ");
    Ok((!circle.is_empty())
        .then(|| format!("{}: these modules import each other: {circle}", source.display())))
}

/// The modules that are left once those that import none, or that none imports, are taken away.
pub(super) fn in_circles<'a>(
    root: &str,
    modules: &'a BTreeMap<String, String>,
) -> Result<BTreeSet<&'a str>> {
    let (comment, word) = (Regex::new("//.*")?, Regex::new(r"[:\w]+")?);
    let export = Regex::new(r"pub(?:\(crate\))? use (\w+)::([^;]*);")?;
    let import = Regex::new(r"\bcrate::(\{[^;]*\}|\w+)")?;
    let mut homes = BTreeMap::from_iter(modules.keys().map(|it| (it.as_str(), it.as_str())));
    for (_, [module, names]) in export.captures_iter(root).map(|it| it.extract()) {
        if let Some(&module) = homes.get(module) {
            homes.extend(word.find_iter(names).map(|name| (name.as_str(), module)));
        }
    }
    let mut edges = BTreeSet::new();
    for (module, text) in modules {
        let code = comment.replace_all(text, "");
        for (_, [names]) in import.captures_iter(&code).map(|it| it.extract()) {
            let firsts = word.find_iter(names).filter_map(|it| it.as_str().split(':').next());
            let used = firsts.filter_map(|name| homes.get(name).copied());
            edges.extend(used.filter(|it| it != module).map(|used| (module.as_str(), used)));
        }
    }
    loop {
        let (from, to): (BTreeSet<&str>, BTreeSet<&str>) = edges.iter().copied().unzip();
        if from == to {
            return Ok(from);
        }
        edges.retain(|(importer, used)| to.contains(importer) && from.contains(used));
    }
}
