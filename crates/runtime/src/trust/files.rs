//! The text of everything that says what agents may do, as it was at one moment.

use std::collections::BTreeMap;
use std::sync::Arc;

use chain_exec::Pinned;
use config_file::{Document, Report};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::project::{CONFIG_FILE, POLICY_FILE, Project, user_tools};

/// Text, and never a path: a link that is pointed elsewhere changes nothing here.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Files {
    pub config: Option<String>,
    pub policy: Option<String>,
    /// The project's manifests and the user's, by their names in errors.
    pub tools: Arc<BTreeMap<String, String>>,
}

/// Why some files are not among the [`Files`].
pub struct Unreadable {
    /// Of the config and the policy.
    pub main: Vec<Report>,
    pub tools: Vec<Report>,
}

impl Files {
    /// Reads each file once. One that cannot be read as text is left out, and has a report.
    pub fn read(project: &Project) -> (Self, Unreadable) {
        let (tools, reports) = Pinned::read(project.root(), user_tools().as_deref());
        let mut unreadable = Unreadable { main: Vec::new(), tools: reports };
        let mut text = |file| {
            let text = project.text(file);
            if text.is_none() {
                unreadable.main.extend(project.document(file).err());
            }
            text
        };
        (
            Self { config: text(CONFIG_FILE), policy: text(POLICY_FILE), tools: tools.into() },
            unreadable,
        )
    }

    pub fn config_document(&self) -> Result<Option<Document>, Report> {
        self.config.as_ref().map(|text| Document::parse(CONFIG_FILE, text)).transpose()
    }

    /// Each file's text by its name.
    pub fn by_name(&self) -> BTreeMap<&str, &str> {
        let main = [(CONFIG_FILE, &self.config), (POLICY_FILE, &self.policy)];
        let main = main.into_iter().filter_map(|(name, text)| Some((name, text.as_deref()?)));
        main.chain(self.tools.iter().map(|(name, text)| (&**name, &**text))).collect()
    }
}

/// SHA-256, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
