//! Which agent may call what, and how often. The program around the toolbox decides.

use errors_core::Result;

use crate::chain::Chain;

/// Stands between agents and tools. See [`ToolboxBuilder::gate`](crate::ToolboxBuilder::gate).
pub trait Gate: Send + Sync + 'static {
    /// Whether `tool` is in the list that `agent` sees. This alone does not stop a call.
    fn offers(&self, _agent: &str, _tool: GatedTool<'_>) -> bool {
        true
    }

    /// Lets one call go ahead, or refuses it. It is asked once for each call of a tool that loads,
    /// whatever the arguments. A refusal goes through [`Primitive::refuse`](crate::Primitive::refuse),
    /// so it still says what became of an earlier call with the same key.
    fn admit(&self, agent: &str, tool: GatedTool<'_>) -> Result<()>;
}

/// The tool that a [`Gate`] is asked about.
#[derive(Clone, Copy)]
pub struct GatedTool<'a>(pub(crate) &'a Chain);

impl<'a> GatedTool<'a> {
    /// Its id, even if it was called by an alias.
    pub fn id(self) -> &'a str {
        &self.0.tool.id
    }

    /// The ids of the tools that may run in its place. The gate is not asked again for them.
    pub fn fallbacks(self) -> impl Iterator<Item = &'a str> {
        self.0.recovery.fallback.iter().map(String::as_str)
    }
}
