//! From the text of `.ai/policy.yaml` to a policy, parsed once for each version.

use std::sync::{Arc, Mutex, PoisonError};

use chain_exec::Toolbox;
use config_file::{Document, Report};
use policy::Policy;
use wallet::Network;

use crate::project::POLICY_FILE;
use crate::settings::Settings;

const BUILT_IN: &str = "builtin:policy.yaml";

type Outcome = Result<Arc<Policy>, Report>;

/// Remembers the last text and what it meant. Text is compared, not times, which can stand still.
#[derive(Default)]
pub(crate) struct PolicyFile {
    last: Mutex<Option<(Option<String>, Outcome)>>,
}

impl PolicyFile {
    /// As the file is saved. One that is broken is an error, never the policy that it held before.
    pub(crate) fn current(&self, settings: &Settings) -> Outcome {
        let text = settings.project.text(POLICY_FILE);
        if text.is_none()
            && let Some(document) = settings.project.document(POLICY_FILE)?
        {
            return Policy::from_document(&document, &settings.assets).map(Arc::new);
        }
        self.of_text(text.as_deref(), settings)
    }

    /// The policy of a file with this text, or of a project that has none.
    pub(crate) fn of_text(&self, text: Option<&str>, settings: &Settings) -> Outcome {
        let Settings { assets, network, .. } = settings;
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, outcome)) = last.as_ref().filter(|(known, _)| known.as_deref() == text) {
            return outcome.clone();
        }
        let outcome = match (text, network.value) {
            (Some(text), _) => Policy::parse(POLICY_FILE, text, assets),
            (None, Network::Sandbox) => Policy::parse(BUILT_IN, Policy::STARTER, assets),
            (None, _) => Ok(Policy::missing(POLICY_FILE)),
        };
        last.insert((text.map(str::to_owned), outcome.map(Arc::new))).1.clone()
    }

    /// The errors in the policy file that was `read`, or else its warnings, if it has any.
    pub(crate) fn review(
        read: Result<Option<Document>, Report>,
        settings: &Settings,
        toolbox: &Toolbox,
    ) -> Option<Report> {
        let advice = read.transpose()?.and_then(|document| {
            let policy = Policy::from_document(&document, &settings.assets)?;
            let chains = toolbox.inspect_all();
            let links = chains.iter().flat_map(|it| [it.name.as_str(), it.primitive.as_str()]);
            Ok(policy.advice(&document, &Vec::from_iter(links)))
        });
        Some(advice.unwrap_or_else(|errors| errors)).filter(|it| !it.mistakes().is_empty())
    }
}
