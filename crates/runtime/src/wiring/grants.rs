//! Which agent has which tools, as `agents` is edited while a server runs.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use config_file::Document;

use super::TrustState;
use super::resources::LazyResources;
use crate::project::CONFIG_FILE;
use crate::settings::{Agents, Settings, agents_in, environment};

const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// An edit takes tools away at once, and gives them once the file has stood still for a look, since
/// half of a file that is being saved may give more than the whole.
pub(crate) struct Grants {
    settings: Arc<Settings>,
    /// The version in force, and any that has yet to stand still. An agent needs the leave of each.
    versions: RwLock<Vec<Agents>>,
}

impl Grants {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        Self { versions: RwLock::new(vec![settings.agents.clone()]), settings }
    }

    pub(super) fn give(&self, agent: &str, tool_id: &str) -> bool {
        let versions = self.versions.read().unwrap_or_else(PoisonError::into_inner);
        versions.iter().all(|it| it.give(agent, tool_id))
    }

    fn take_up(&self, text: &str, is_settled: bool, resources: &LazyResources) -> Option<()> {
        let read = Document::parse(CONFIG_FILE, text)
            .ok()
            .and_then(|it| Some((agents_in(&it, &environment())?, it)));
        if read.is_none() && is_settled {
            tracing::warn!(
                "{CONFIG_FILE} has a mistake, so `agents` stays as it was; run `bursar check`"
            );
        }
        let (agents, document) = read?;
        resources.policy.set_agents(agents.patterns());
        // A file that was cut short would give every agent every tool, so that takes a restart.
        document.value().get("agents")?;
        let mut versions = self.versions.write().unwrap_or_else(PoisonError::into_inner);
        versions.truncate(usize::from(!is_settled));
        versions.push(agents);
        Some(())
    }
}

/// Follows the config that is in force. Never completes.
pub(crate) async fn keep_following_agents(grants: Arc<Grants>, resources: Arc<LazyResources>) {
    let (mut last, mut is_settled) = (None, true);
    let mut ticks = resilience::ticks(LOOK_INTERVAL);
    loop {
        ticks.tick().await;
        let text = match resources.trust_guard().state() {
            TrustState::Trusted(record) => record.files.config.clone(),
            TrustState::Free => grants.settings.project.text(CONFIG_FILE),
            TrustState::Withheld(_) => continue,
        };
        if text != last || !is_settled {
            is_settled = text == last;
            text.as_deref().and_then(|text| grants.take_up(text, is_settled, &resources));
            last = text;
        }
    }
}
