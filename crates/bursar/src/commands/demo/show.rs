//! How the demo looks.

use errors_core::printable;
use serde_json::Value;

use super::steps::Call;
use crate::terminal::{BOLD, CYAN, DIM, GREEN, RED};

pub(super) fn opening(tools: usize) -> String {
    format!(
        "{BOLD}Bursar demo{BOLD:#}\n\
         {DIM}An MCP client is connected to `bursar serve`, which offers {tools} tools.\n\
         The network is a throwaway sandbox, so no real money moves.{DIM:#}"
    )
}

pub(super) fn request(number: usize, step: &Call) -> String {
    let Call { title, tool, arguments, .. } = step;
    format!("\n{BOLD}{number}. {title}{BOLD:#}\n   {CYAN}→ {tool}{CYAN:#} {DIM}{arguments}{DIM:#}")
}

pub(super) fn answer(step: &Call, answer: &Value) -> String {
    let mut text = match answer["success"].as_bool() {
        Some(true) => format!("   {GREEN}← success{GREEN:#}"),
        _ => format!("   {RED}← error{RED:#}"),
    };
    for pointer in step.shown {
        let Some(value) = answer.pointer(pointer) else { continue };
        let name = pointer.rsplit('/').next().unwrap_or_default();
        text += &format!("\n     {DIM}{name:<13}{DIM:#}{}", printable(&plain(value)));
    }
    text
}

/// `output` is that of `bursar approve`, which has made it printable.
pub(super) fn approval(number: usize, token: &str, output: &str) -> String {
    let output: String = output.lines().flat_map(|line| ["\n     ", line]).collect();
    format!(
        "\n{BOLD}{number}. The operator approves it, in a terminal{BOLD:#}\n   \
         {CYAN}$ bursar approve {token}{CYAN:#}{output}"
    )
}

pub(super) fn closing() -> String {
    format!("\nRun {BOLD}bursar init{BOLD:#} in a project to give your own agent these tools.")
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Object(map) => map.values().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
