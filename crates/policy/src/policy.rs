//! A policy, ready to be asked.

use std::time::Duration;

use config_file::{Document, Report};

use crate::contacts::Contacts;
use crate::limit::{Limit, Window};
use crate::{Address, Assets, Lamports, Meter, RecipientError};

/// An operator's rules for spending.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy {
    pub(crate) path: String,
    /// False when there is no file, which refuses everything and says why.
    pub(crate) is_written: bool,
    pub(crate) limits: Vec<Limit>,
    pub(crate) fees: Limit,
    pub(crate) contacts: Contacts,
    pub(crate) session_ttl: Duration,
    pub(crate) duplicate_window: Duration,
}

impl Policy {
    /// A cautious policy file in USDC and SOL, with comments, for an operator to start from.
    pub const STARTER: &'static str = include_str!("starter.yaml");

    /// The JSON Schema of a policy file.
    pub const SCHEMA: &'static str = include_str!("file/schema.json");

    /// Reads the text of a policy file. `path` is the name under which errors show it.
    pub fn parse(path: &str, text: &str, assets: &Assets) -> Result<Self, Report> {
        Self::from_document(&Document::parse(path, text)?, assets)
    }

    /// Reads a policy file that is already parsed as YAML. The report has every mistake.
    pub fn from_document(document: &Document, assets: &Assets) -> Result<Self, Report> {
        crate::file::read(document, assets)
    }

    /// The policy of a project with no file at `path`. It allows nothing.
    pub fn missing(path: &str) -> Self {
        Self {
            path: path.to_owned(),
            is_written: false,
            limits: Vec::new(),
            fees: Limit {
                name: "fee_limit_exceeded".to_owned(),
                max: Lamports(100_000_000).into(),
                meter: Meter::Fees,
                window: Window::Rolling(Duration::from_hours(24)),
                line: None,
            },
            contacts: Contacts::default(),
            session_ttl: Duration::from_mins(15),
            duplicate_window: Duration::from_mins(10),
        }
    }

    /// The name under which errors show the file.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The address of `recipient`, which is an address or a contact's name in any letter case.
    pub fn resolve(&self, recipient: &str) -> Result<Address, RecipientError> {
        self.contacts.resolve(recipient)
    }

    /// How long a payment may wait to be authorized.
    pub fn session_ttl(&self) -> Duration {
        self.session_ttl
    }

    /// How long after a payment an equal one is taken for a mistake. Zero turns the rule off.
    pub fn duplicate_window(&self) -> Duration {
        self.duplicate_window
    }
}
