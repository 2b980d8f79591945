//! Which agent has which tools, as `agents` is edited while a server runs.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use config_file::Document;
use serde_json::Value;

use super::TrustState;
use super::resources::LazyResources;
use crate::project::CONFIG_FILE;
use crate::settings::{Agents, Settings, agents_in, environment};

const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// An edit takes tools away at once. It gives none until a restart, since half of a file that is
/// being saved may give every agent every tool.
pub(crate) struct Grants {
    settings: Arc<Settings>,
    /// Each later version of `agents`, with how it was written.
    edits: RwLock<Vec<(Value, Agents)>>,
}

impl Grants {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        Self { settings, edits: RwLock::default() }
    }

    pub(super) fn give(&self, agent: &str, tool_id: &str) -> bool {
        let edits = self.edits.read().unwrap_or_else(PoisonError::into_inner);
        self.settings.agents.give(agent, tool_id)
            && edits.iter().all(|(_, it)| it.give(agent, tool_id))
    }

    fn take_up(&self, text: &str, resources: &LazyResources) -> Option<()> {
        let document = Document::parse(CONFIG_FILE, text).ok()?;
        let agents = agents_in(&document, &environment())?;
        resources.policy.set_agents(agents.patterns());
        let written = document.value().get("agents")?;
        let mut edits = self.edits.write().unwrap_or_else(PoisonError::into_inner);
        if Some(written) != self.settings.config.get("agents")
            && edits.iter().all(|(it, _)| it != written)
        {
            tracing::info!("`agents` has changed; what it adds is given after a restart");
            edits.push((written.clone(), agents));
        }
        Some(())
    }
}

/// Follows the config that is in force. Never completes.
pub(crate) async fn keep_following_agents(grants: Arc<Grants>, resources: Arc<LazyResources>) {
    let mut last = None;
    loop {
        tokio::time::sleep(LOOK_INTERVAL).await;
        let text = match resources.trust_guard().state() {
            TrustState::Trusted(record) => record.files.config.clone(),
            TrustState::Free => grants.settings.project.text(CONFIG_FILE),
            TrustState::Withheld(_) => continue,
        };
        if text != last {
            text.as_deref().and_then(|text| grants.take_up(text, &resources));
            last = text;
        }
    }
}
