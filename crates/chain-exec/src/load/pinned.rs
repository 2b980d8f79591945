//! Manifests held as text, which serve in place of the folders that they came from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use config_file::Report;
use errors_core::{ErrorCode, ToolChainError};

use super::chain::Chain;
use super::discover;

/// A fixed set of manifests. See [`ToolboxBuilder::pinned`](crate::ToolboxBuilder::pinned).
#[derive(Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct Pinned {
    pub(super) texts: Arc<BTreeMap<String, String>>,
    /// For a primitive, the only tools that may end in it.
    restrictions: BTreeMap<String, BTreeSet<String>>,
    pub(crate) hint: Option<String>,
}

impl Pinned {
    /// Each manifest's text, under the name that [`Pinned::read`] gave it.
    pub fn new(texts: impl Into<Arc<BTreeMap<String, String>>>) -> Self {
        Self { texts: texts.into(), ..Self::default() }
    }

    /// The text of each manifest that a toolbox would find in these folders, under its name in
    /// errors, and a report for whatever cannot be read as text.
    pub fn read(
        project: &Path,
        user_tools: Option<&Path>,
    ) -> (BTreeMap<String, String>, Vec<Report>) {
        discover::texts(project, user_tools)
    }

    /// Of the tools that end in `primitive`, lets only those with these ids load.
    pub fn restrict(mut self, primitive: &str, to: impl IntoIterator<Item = String>) -> Self {
        self.restrictions.insert(primitive.to_owned(), to.into_iter().collect());
        self
    }

    /// What an agent is told to do about a tool that is not among these, or is restricted.
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub(super) fn allow(&self, chain: Chain) -> Result<Chain, ToolChainError> {
        let (id, primitive) = (&chain.tool.id, chain.primitive().id());
        if self.restrictions.get(primitive).is_none_or(|allowed| allowed.contains(id)) {
            return Ok(chain);
        }
        let message = format!("`{id}` is a `{primitive}` tool that the operator has not allowed");
        let mut error = ToolChainError::new(ErrorCode::PermissionDenied, message)
            .in_file(chain.tool.label(), None)
            .with_chain(chain.ids());
        error.failed_at.tool_id = Some(id.clone());
        Err(self.hint.iter().fold(error, ToolChainError::with_hint))
    }
}
