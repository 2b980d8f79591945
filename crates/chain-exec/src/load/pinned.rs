//! Manifests held as text, which serve in place of the folders that they came from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use config_file::Report;
use errors_core::{ErrorCode, ToolChainError};

use super::chain::Chain;
use super::discover;
use crate::Draft;

/// A fixed set of manifests. See [`ToolboxBuilder::pinned`](crate::ToolboxBuilder::pinned).
#[derive(Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct Pinned {
    pub(super) texts: Arc<BTreeMap<String, String>>,
    /// If set, the only tools that may start a program.
    programs: Option<BTreeSet<String>>,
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

    /// Of the tools that start a program, lets only those with these ids load.
    pub fn restrict_programs(self, to: impl IntoIterator<Item = String>) -> Self {
        Self { programs: Some(to.into_iter().collect()), ..self }
    }

    /// What an agent is told to do about a tool that is not among these, or is restricted.
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub(super) fn allow(&self, chain: Arc<Chain>) -> Result<Arc<Chain>, ToolChainError> {
        let (id, primitive) = (&chain.tool.id, chain.primitive().id());
        let is_allowed = self.programs.as_ref().is_none_or(|allowed| allowed.contains(id));
        if is_allowed || !chain.primitive().starts_program(Draft(&chain.config)) {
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
