//! `bursar init`: a starter project, and how to connect a client to it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use runtime::project::{CONFIG_FILE, POLICY_FILE, Project};
use serde_json::json;

use super::Invocation;
use crate::terminal::{BOLD, GREEN, YELLOW, printable_json, say, shell_word};

/// Each file's path in the project, and its text.
pub(super) const STARTER: [(&str, &str); 3] = [
    (CONFIG_FILE, include_str!("../../starter/bursar.yaml")),
    (POLICY_FILE, include_str!("../../starter/policy.yaml")),
    (".ai/tools/pay_vendor.yaml", include_str!("../../starter/tools/pay_vendor.yaml")),
];

pub(super) fn run(invocation: &Invocation) -> anyhow::Result<ExitCode> {
    // Here, even inside another project.
    let project = Project::at(invocation.flags.project.as_deref())?;
    for (file, text) in STARTER {
        let created = create(&project.root().join(file), text);
        if created.with_context(|| format!("cannot write `{file}`"))? {
            say(&format!("{GREEN}created{GREEN:#} {file}"))?;
        } else {
            say(&format!("{YELLOW}   kept{YELLOW:#} {file}, which already exists"))?;
        }
    }
    say(&snippets(
        &std::env::current_exe()?,
        project.root(),
        invocation.flags.state_dir.as_deref(),
    ))?;
    Ok(ExitCode::SUCCESS)
}

/// Writes a file unless something is there already, and says whether it did.
pub(super) fn create(path: &Path, text: &str) -> io::Result<bool> {
    path.parent().map(fs::create_dir_all).transpose()?;
    match File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        file => file?.write_all(text.as_bytes()).map(|()| true),
    }
}

/// The paths are absolute, because a host starts its servers with a `PATH`, a folder and variables of
/// its own.
fn snippets(program: &Path, project: &Path, state: Option<&Path>) -> String {
    let program = program.to_string_lossy();
    let mut args = vec!["serve".into(), "--project".into(), project.to_string_lossy()];
    args.extend(state.into_iter().flat_map(|it| ["--state-dir".into(), it.to_string_lossy()]));
    let server = json!({"command": program, "args": args});
    let under =
        |key: &str| printable_json(&format!("{:#}", json!({key: {"bursar": server}}))).to_string();
    let words =
        Vec::from_iter([&program].into_iter().chain(&args).map(|it| shell_word(it))).join(" ");
    format!(
        "\n{BOLD}Claude Code{BOLD:#}\n\nclaude mcp add bursar -- {words}\n\n\
         {BOLD}Codex{BOLD:#}\n\ncodex mcp add bursar -- {words}\n\n\
         {BOLD}Claude Desktop{BOLD:#} (claude_desktop_config.json), {BOLD}Cursor{BOLD:#} (.cursor/mcp.json) \
         and {BOLD}Gemini CLI{BOLD:#} (.gemini/settings.json)\n\n{}\n\n\
         {BOLD}VS Code{BOLD:#} (.vscode/mcp.json)\n\n{}\n\n\
         Or try it here: bursar call x402_query_balance",
        under("mcpServers"),
        under("servers"),
    )
}
