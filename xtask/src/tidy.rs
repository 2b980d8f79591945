//! `cargo xtask tidy`: the house rules that the compiler does not know.

mod circles;
mod guarantees;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::workspace::Workspace;

const MAX_LINES: usize = 450;

/// Something a crate may have to stay ignorant of, with the prefixes of the packages that bring it.
pub(crate) struct Topic(pub(crate) &'static str, &'static [&'static str]);

impl Topic {
    pub(crate) fn has(&self, package: &str) -> bool {
        self.1.iter().any(|prefix| package.starts_with(prefix))
    }
}

pub(crate) const TOKIO: Topic = Topic("tokio", &["tokio"]);
pub(crate) const SOLANA: Topic = Topic("Solana", &["solana-", "spl-", "agave-", "litesvm"]);
const SQL: Topic = Topic("SQL", &["rusqlite", "postgres", "tokio-postgres", "deadpool-postgres"]);
const MCP: Topic = Topic("MCP", &["rmcp"]);
pub(crate) const SERVING: Topic = Topic("a server", &["axum", "listener", "server"]);
const HTTP: Topic = Topic("HTTP", &["http-wire", "reqwest", "hyper", "axum"]);
const FILES: Topic = Topic("files", &["directories", "notify", "tempfile", "walkdir"]);
const KEYS: Topic = Topic("keys", &["cryptoki", "solana-keypair"]);
const ANYHOW: Topic = Topic("untyped errors", &["anyhow"]);

/// A library: its name, the crates of ours that it may use, and what it must not know.
struct Rule(&'static str, &'static [&'static [&'static str]], &'static [Topic]);

const CORE: &[&str] = &["errors-core", "resilience", "config-file"];

const LIBRARIES: &[Rule] = &[
    Rule("errors-core", &[], &[TOKIO, SOLANA, SQL, MCP, HTTP, FILES]),
    Rule("resilience", &[&["errors-core"]], &[SOLANA, SQL, MCP, HTTP]),
    Rule("config-file", &[&["errors-core"]], &[SOLANA, SQL, MCP, HTTP]),
    Rule("policy", &[CORE], &[TOKIO, SOLANA, SQL, MCP, HTTP]),
    Rule("ledger", &[CORE, &["policy"]], &[SOLANA, MCP]),
    Rule("http-wire", &[&["errors-core"]], &[SOLANA, SQL, MCP]),
    Rule("chain-exec", &[CORE, &["http-wire"]], &[SOLANA, SQL]),
    Rule("wallet", &[CORE, &["http-wire"]], &[SQL, MCP]),
    Rule("sandbox", &[CORE], &[MCP]),
    Rule("paywall", &[&["errors-core"]], &[TOKIO, SOLANA, KEYS, SQL, MCP, HTTP]),
    Rule(
        "payments",
        &[CORE, &["policy", "ledger", "chain-exec", "wallet", "paywall"]],
        &[SQL, MCP],
    ),
    Rule("importer", &[&["errors-core"]], &[TOKIO, SOLANA, SQL, MCP, HTTP, FILES]),
    Rule("listener", &[], &[SOLANA, SQL, MCP]),
    Rule("server", &[&["errors-core", "chain-exec", "http-wire", "listener"]], &[SOLANA, SQL]),
    Rule(
        "web-console",
        &[CORE, &["listener", "payments", "ledger", "policy", "wallet", "chain-exec"]],
        &[SQL, MCP],
    ),
    Rule(
        "runtime",
        &[CORE, &["policy", "ledger", "chain-exec", "wallet", "sandbox", "payments", "webhooks"]],
        &[SQL, MCP],
    ),
    Rule("webhooks", &[&["errors-core", "http-wire", "ledger"]], &[SOLANA, SQL, MCP]),
];

/// These sit on top, and may use anything.
const PROGRAMS: &[&str] = &["bench", "bursar", "sim", "tests", "xtask"];

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    let packages = workspace.metadata["packages"].as_array().context("no packages")?;
    let mut problems: Vec<String> = packages.iter().flat_map(check_package).collect();
    let root = workspace.root();
    for folder in ["crates", "tests", "xtask"] {
        check_files(&root, &root.join(folder), &mut problems)?;
    }
    for folder in fs::read_dir(root.join("crates"))? {
        problems.extend(circles::in_crate(&folder?.path().join("src"))?);
    }
    problems.extend(guarantees::missing_tests(&root)?);
    ensure!(problems.is_empty(), "tidy found problems:\n  {}", problems.join("\n  "));
    eprintln!("tidy: {} packages follow the rules", packages.len());
    Ok(())
}

fn check_package(package: &Value) -> Vec<String> {
    let name = package["name"].as_str().unwrap_or_default();
    if PROGRAMS.contains(&name) {
        return Vec::new();
    }
    let Some(Rule(_, may_use, must_not_know)) = LIBRARIES.iter().find(|rule| rule.0 == name) else {
        return vec![format!("`{name}` has no rule: add one to {}", file!())];
    };
    let check = |dependency: &Value| {
        let used = dependency["name"].as_str()?;
        if dependency["path"].is_string() {
            let allowed = may_use.iter().any(|group| group.contains(&used));
            return (!allowed).then(|| format!("`{name}` must not depend on `{used}`"));
        }
        let Topic(topic, _) =
            must_not_know.iter().chain([&ANYHOW]).find(|topic| topic.has(used))?;
        Some(format!("`{name}` must not know about {topic}, but depends on `{used}`"))
    };
    let dependencies = package["dependencies"].as_array().into_iter().flatten();
    dependencies.filter(|dependency| dependency["kind"] != "dev").filter_map(check).collect()
}

fn check_files(root: &Path, folder: &Path, problems: &mut Vec<String>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            if !["target", "node_modules"].iter().any(|built| path.ends_with(built)) {
                check_files(root, &path, problems)?;
            }
        } else if path.extension().is_some_and(|kind| kind == "rs" || kind == "ts") {
            let (name, text) = (path.strip_prefix(root)?.display(), fs::read_to_string(&path)?);
            problems.extend(check_source(&text).map(|problem| format!("{name} {problem}")));
        }
    }
    Ok(())
}

fn check_source(text: &str) -> Option<String> {
    let lines = text.lines().count();
    if lines > MAX_LINES {
        return Some(format!("has {lines} lines, over {MAX_LINES}: split it"));
    }
    let mut for_tests = text.split("\n#[cfg(test)]\n").skip(1);
    let is_misplaced = |item: &str| item.starts_with("mod ") && !item.starts_with("mod tests;");
    for_tests.any(is_misplaced).then(|| "must keep its unit tests in its `tests.rs`".to_owned())
}

#[cfg(test)]
mod tests;
