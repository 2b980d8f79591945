//! From the text of `.ai/policy.yaml` to a policy, parsed once for each version.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use chain_exec::{EndedCall, Observer};
use config_file::{Document, Report};
use policy::Policy;
use wallet::Network;

use super::file_stamp::FileStamp;
use crate::project::POLICY_FILE;
use crate::settings::Settings;

const BUILT_IN: &str = "builtin:policy.yaml";

/// The contact that `bursar init` wrote in release 0.1. Its address is a stranger's.
const OLD_EXAMPLE: (&str, &str) =
    ("vendor@example.com", "9WzDXwBbmkg8ZTbNMqUxvQRAyrZzDsGYdLVL9zYtAWWM");

type Outcome = Result<Arc<Policy>, Report>;

/// Remembers the last text and what it meant.
pub struct PolicyFile(Mutex<Known>);

/// What a limit's `when` can name, and the last version that was held to it.
struct Known {
    tools: Vec<String>,
    /// `None` if every agent has tools.
    agents: Option<Vec<String>>,
    last: Option<Version>,
}

struct Version {
    text: Option<String>,
    /// That of the file before `text` was read from it.
    stamp: Option<FileStamp>,
    outcome: Outcome,
}

impl PolicyFile {
    pub(super) fn new(settings: &Settings) -> Self {
        Self(Mutex::new(Known {
            tools: Vec::new(),
            agents: settings.agents.patterns(),
            last: None,
        }))
    }

    /// As the file is saved. One that is broken is an error, never the policy that it held before.
    pub(super) fn current(&self, settings: &Settings) -> Outcome {
        let stamp = FileStamp::of(&settings.project.root().join(POLICY_FILE));
        if let Some(last) =
            self.known().last.as_ref().filter(|it| stamp.is_some() && it.stamp == stamp)
        {
            return last.outcome.clone();
        }
        let text = settings.project.text(POLICY_FILE);
        if text.is_none()
            && let Some(document) = settings.project.document(POLICY_FILE)?
        {
            return self.of_document(&document, settings).map(Arc::new);
        }
        self.of_version(text.as_deref(), stamp, settings)
    }

    /// The policy of a file with this text, or of a project that has none.
    pub fn of_text(&self, text: Option<&str>, settings: &Settings) -> Outcome {
        self.of_version(text, None, settings)
    }

    fn of_version(
        &self,
        text: Option<&str>,
        stamp: Option<FileStamp>,
        settings: &Settings,
    ) -> Outcome {
        let mut known = self.known();
        if let Some(last) = known.last.as_mut().filter(|last| last.text.as_deref() == text) {
            last.stamp = stamp;
            return last.outcome.clone();
        }
        let outcome = match (text, settings.network.value) {
            (Some(text), _) => {
                Document::parse(POLICY_FILE, text).and_then(|it| known.read(&it, settings))
            }
            (None, Network::Sandbox) => Policy::parse(BUILT_IN, Policy::STARTER, &settings.assets),
            (None, _) => Ok(Policy::missing(POLICY_FILE)),
        };
        let (text, outcome) = (text.map(str::to_owned), outcome.map(Arc::new));
        known.last.insert(Version { text, stamp, outcome }).outcome.clone()
    }

    /// The policy in `document`, if it could serve in this project.
    pub fn of_document(&self, document: &Document, settings: &Settings) -> Result<Policy, Report> {
        self.known().read(document, settings)
    }

    /// The errors in the policy file that was `read`, or else its warnings, if it has any.
    pub fn review(
        &self,
        read: Result<Option<Document>, Report>,
        settings: &Settings,
    ) -> Option<Report> {
        let advice =
            read.transpose()?.and_then(|it| Ok(self.of_document(&it, settings)?.advice(&it)));
        Some(advice.unwrap_or_else(|errors| errors)).filter(|it| !it.mistakes().is_empty())
    }

    pub(super) fn set_agents(&self, agents: Option<Vec<String>>) {
        let mut known = self.known();
        (known.agents, known.last) = (agents, None);
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for PolicyFile {
    fn call_ended(&self, _: EndedCall<'_>) {}

    fn tools_loaded(&self, paying: &BTreeSet<String>) {
        let mut known = self.known();
        if !known.tools.iter().eq(paying) {
            (known.tools, known.last) = (paying.iter().cloned().collect(), None);
        }
    }
}

impl Known {
    fn read(&self, document: &Document, settings: &Settings) -> Result<Policy, Report> {
        let policy = Policy::from_document(document, &settings.assets)?;
        policy.check_names(document, &self.tools, self.agents.as_deref())?;
        let (name, address) = OLD_EXAMPLE;
        if settings.network.value == Network::Mainnet
            && document.value()["contacts"][name] == address
        {
            let at = config_file::pointer("/contacts", name);
            let mistake = document.mistake(&at, "is only an example, and belongs to a stranger");
            return Err(document.report(vec![
                mistake.help("write the payee's real address, or remove the contact"),
            ]));
        }
        Ok(policy)
    }
}
