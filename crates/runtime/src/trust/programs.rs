//! The tools that start a program, which the operator is asked about apart from the rest.

use chain_exec::ChainView;
use serde_json::json;

use super::files::digest;
use super::{Files, Referred};

pub struct Program {
    pub id: String,
    /// Its command and arguments as they are written, after inheritance.
    pub command: String,
    /// Changes with any manifest of its chain, and any file that it refers to.
    pub digest: String,
}

impl Program {
    /// `None` unless `tool` runs a program.
    pub fn of(tool: &ChainView, files: &Files, referred: &[Referred]) -> Option<Self> {
        if !tool.starts_program {
            return None;
        }
        let texts: Vec<_> = tool.links.iter().map(|it| files.tools.get(&it.config_path)).collect();
        let parts =
            ["command", "args"].map(|field| tool.config.iter().find(|it| it.field == field));
        let parts: Vec<_> = parts.iter().flatten().map(|it| it.value.to_string()).collect();
        Some(Self {
            id: tool.name.clone(),
            command: parts.join(" "),
            digest: digest(json!([texts, referred]).to_string()),
        })
    }
}
