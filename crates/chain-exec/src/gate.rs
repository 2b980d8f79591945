//! Which agent may call what, and how often. The program around the toolbox decides.

use async_trait::async_trait;
use errors_core::Result;

/// Stands between agents and tools. See [`ToolboxBuilder::gate`](crate::ToolboxBuilder::gate).
#[async_trait]
pub trait Gate: Send + Sync + 'static {
    /// Whether the tool with this id exists for `agent`. One that does not is not listed or
    /// suggested, is not found under any of its names, and does not run as a fallback. It can
    /// still be the base of a tool that does.
    fn offers(&self, _agent: &str, _tool_id: &str) -> bool {
        true
    }

    /// Lets one call go ahead, or refuses it. It is asked once for each call of an offered tool that
    /// loads, whatever the arguments, and for each step. A refusal goes through
    /// [`Primitive::refuse`](crate::Primitive::refuse), so it still says what became of an earlier
    /// call with the same key. With no verdict by the call's deadline, the call is refused.
    async fn admit(&self, agent: &str, tool: GatedTool<'_>) -> Result<()>;
}

/// The tool that a [`Gate`] is asked about.
#[derive(Clone, Copy, Debug)]
pub struct GatedTool<'a> {
    pub(crate) id: &'a str,
    pub(crate) fallbacks: &'a [&'a str],
    pub(crate) is_step: bool,
}

impl<'a> GatedTool<'a> {
    /// Its id, even if it was called by an alias.
    pub fn id(self) -> &'a str {
        self.id
    }

    /// Whether it is called as a step of another tool. The agent then need not be offered it.
    pub fn is_step(self) -> bool {
        self.is_step
    }

    /// The ids of the tools that may run in its place. The gate is not asked again for them.
    pub fn fallbacks(self) -> impl Iterator<Item = &'a str> {
        self.fallbacks.iter().copied()
    }
}
