//! Tools as they are described to clients.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A tool as a client lists it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolInfo {
    /// Its id: 1 to 64 ASCII letters, digits, `_` or `-`.
    pub name: String,
    /// What it does. Empty if no link of its chain says.
    pub description: String,
    /// A JSON Schema of its arguments, in the subset that strict clients accept.
    pub input_schema: Arc<Map<String, Value>>,
    /// How it behaves.
    pub annotations: Annotations,
}

/// What a tool's manifests say about its behaviour. `None` where they say nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Annotations {
    /// It changes nothing.
    pub read_only: Option<bool>,
    /// What it changes cannot be undone.
    pub destructive: Option<bool>,
    /// Repeating a call has no further effect.
    pub idempotent: Option<bool>,
    /// It reaches things outside the program.
    pub open_world: Option<bool>,
}

impl Annotations {
    pub(crate) fn or(self, inherited: Self) -> Self {
        Self {
            read_only: self.read_only.or(inherited.read_only),
            destructive: self.destructive.or(inherited.destructive),
            idempotent: self.idempotent.or(inherited.idempotent),
            open_world: self.open_world.or(inherited.open_world),
        }
    }
}

/// One name outside this rule can make a client hide every tool.
pub(crate) fn is_tool_name(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    (1..=64).contains(&name.len()) && name.bytes().all(allowed)
}
