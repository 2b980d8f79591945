//! `docs/reference/commands.md`, from the help that the binary prints.

use std::fmt::Write;

use anyhow::{Result, ensure};
use regex::Regex;

const INTRODUCTION: &str = "\
<!-- Made by `cargo xtask codegen`. Edit the help in crates/bursar. -->

# Commands and flags

This page has the `--help` of each command. The options of every command are shown once, in the
first section. [Configuration](configuration.md) has the rules that they share.
";

/// The heading in the help under which the global flags are listed.
const SHARED: &str = "Options of every command:";

/// A line of the script for fish that offers a command, with the command that it is under.
const OFFER: &str =
    r#"(?m)^complete -c bursar -n "\w+(?: ([\w-]+); and not [^";]*)?" -f -a "([\w-]+)""#;

/// `bursar` gives what the binary prints for some arguments.
pub(super) fn page(bursar: impl Fn(&[&str]) -> Result<String>) -> Result<String> {
    let help = bursar(&["--help"])?;
    ensure!(help.contains(SHARED), "the help has no heading `{SHARED}`");
    let mut page = String::from(INTRODUCTION);
    write!(page, "\n## bursar\n\n{}", fenced(help.lines()))?;

    let script = bursar(&["completions", "fish"])?;
    let commands = commands(&script)?;
    ensure!(commands.iter().any(|it| it.len() == 2), "the script for fish offers no subcommand");
    for mut words in commands {
        let heading = format!("{} bursar {}", "#".repeat(words.len() + 1), words.join(" "));
        words.push("--help");
        let help = bursar(&words)?;
        write!(page, "\n{heading}\n\n{}", fenced(own_lines(&help)))?;
    }
    Ok(page)
}

/// Each command, followed by its subcommands. A completion script names them in one form, however
/// the help is laid out.
fn commands(script: &str) -> Result<Vec<Vec<&str>>> {
    let offer = Regex::new(OFFER)?;
    let mut all: Vec<Vec<&str>> = (offer.captures_iter(script))
        .map(|found| found.iter().skip(1).flatten().map(|word| word.as_str()).collect())
        .collect();
    all.retain(|words| !words.contains(&"help"));
    let order = all.clone();
    all.sort_by_key(|words| order.iter().position(|other| other.first() == words.first()));
    Ok(all)
}

/// All but the section of the global flags, which ends at the next line that is not indented.
fn own_lines(help: &str) -> impl Iterator<Item = &str> {
    let mut is_shared = false;
    help.lines().filter(move |line| {
        if line.starts_with(|first: char| !first.is_whitespace()) {
            is_shared = *line == SHARED;
        }
        !is_shared
    })
}

fn fenced<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let text = Vec::from_iter(lines.map(str::trim_end)).join("\n");
    format!("```text\n{}\n```\n", text.trim_end())
}

#[cfg(test)]
mod tests;
