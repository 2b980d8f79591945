//! The policy in force: whatever `.ai/policy.yaml` says at the moment of a call.

use std::sync::{Arc, Mutex, PoisonError};

use config_file::Report;
use policy::Policy;
use wallet::Network;

use crate::project::POLICY_FILE;
use crate::settings::Settings;

const BUILT_IN: &str = "builtin:policy.yaml";

type Outcome = Result<Arc<Policy>, Report>;

/// Remembers the last text and what it meant. Text is compared, not times, which can stand still.
#[derive(Default)]
pub(crate) struct PolicyFile {
    last: Mutex<Option<(Source, Outcome)>>,
}

#[derive(PartialEq)]
enum Source {
    Text(String),
    Absent,
}

impl PolicyFile {
    /// A file that is broken is an error, never the policy that it held before.
    pub(crate) fn current(&self, settings: &Settings) -> Outcome {
        let Settings { project, assets, network, .. } = settings;
        let source = match project.text(POLICY_FILE) {
            Some(text) => Source::Text(text),
            None => match project.document(POLICY_FILE)? {
                Some(document) => return Policy::from_document(&document, assets).map(Arc::new),
                None => Source::Absent,
            },
        };
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, outcome)) = last.as_ref().filter(|(known, _)| *known == source) {
            return outcome.clone();
        }
        let outcome = match (&source, network.value) {
            (Source::Text(text), _) => Policy::parse(POLICY_FILE, text, assets),
            (Source::Absent, Network::Sandbox) => Policy::parse(BUILT_IN, Policy::STARTER, assets),
            (Source::Absent, _) => Ok(Policy::missing(POLICY_FILE)),
        };
        last.insert((source, outcome.map(Arc::new))).1.clone()
    }
}
