//! What the program around a toolbox can learn of its calls, in order to count them.

use std::collections::BTreeSet;
use std::time::Duration;

use errors_core::ToolChainError;

/// Hears of calls as they end. See [`ToolboxBuilder::observer`](crate::ToolboxBuilder::observer).
pub trait Observer: Send + Sync + 'static {
    /// Runs once for each call that reaches an outcome, whatever its retries and fallbacks. The
    /// caller's answer waits for it, so it must not block.
    fn call_ended(&self, call: EndedCall<'_>);

    /// Runs before each version of the tools serves. `paying` has the ids in the chains that
    /// [can pay](crate::Primitive::pays), and those of the files that do not load, which may.
    fn tools_loaded(&self, _paying: &BTreeSet<String>) {}
}

/// A call and its outcome.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EndedCall<'a> {
    /// The tool's id, even if it was called by an alias or its file does not load. `None` if the
    /// agent has no such tool, so this is never a name that a caller made up.
    pub tool: Option<&'a str>,
    /// How long it took.
    pub duration: Duration,
    /// What the caller was told, if it failed.
    pub error: Option<&'a ToolChainError>,
}
