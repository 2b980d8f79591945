//! What Bursar runs with: the flags, over `.ai/bursar.yaml`, over the defaults.

mod agents;
mod custody;
mod file;
mod hooks;
mod locate;
mod overrides;
mod quoting;
#[cfg(test)]
pub(crate) mod tests;
pub mod values;
mod variables;

use std::path::PathBuf;
use std::time::Duration;

use config_file::{Document, Report};
use errors_core::{Redactor, ToolChainError};
use ledger::PostgresUrl;
use policy::{Assets, Lamports};
use wallet::{Commitment, Network, Pubkey};

pub use self::agents::Agents;
pub use self::custody::{ChosenSigner, SIGNER_SCHEME, WalletPlace};
pub use self::file::OAuthSettings;
pub(crate) use self::file::agents_in;
use self::hooks::Hooks;
pub use self::hooks::{Hook, with_urls_hidden};
use self::locate::Lines;
pub use self::overrides::Overrides;
pub use self::variables::{Environment, environment};
use crate::project::{CONFIG_FILE, Project, user_tools};
use crate::state::StateFolder;
use crate::trust::{Files, Store};

/// Enough for many fees, and for the rent of a few recipients' token accounts.
pub const LOW_BALANCE: Lamports = Lamports(10_000_000);

/// Not `Debug`, because URLs hold API keys.
pub struct Settings {
    pub project: Project,
    pub state: StateFolder,
    pub network: Setting<Network>,
    pub wallet: Option<Setting<WalletPlace>>,
    /// `None` unless `wallet` names one, and this run uses it.
    pub signer: Option<Setting<ChosenSigner>>,
    /// In order of preference. Empty for the network's own endpoint.
    pub rpc: Vec<Rpc>,
    pub ledger: Option<Setting<LedgerPlace>>,
    pub(crate) commitment: Commitment,
    /// In micro-lamports for a compute unit.
    pub(crate) max_priority_price: u64,
    pub assets: Assets,
    /// Whose tokens are paid, if they are not the wallet's own.
    pub treasury: Option<Setting<Pubkey>>,
    pub agents: Agents,
    pub oauth: Option<OAuthSettings>,
    /// Base URLs.
    pub(crate) catalogs: Vec<String>,
    pub hooks: Hooks,
    /// What the file that these came from says, to tell whether it is the trusted one.
    pub config: serde_json::Value,
    /// Whether the tools are those in the folders, trusted or not. Then none may be called.
    pub(crate) is_draft: bool,
    lines: Lines,
}

/// A value, with its line if `.ai/bursar.yaml` set it.
#[derive(Clone, Default)]
pub struct Setting<T> {
    pub value: T,
    line: Option<u32>,
}

/// Where the operator keeps the ledger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LedgerPlace {
    File(PathBuf),
    Postgres(Box<PostgresUrl>),
}

/// An RPC endpoint.
#[derive(Clone)]
pub struct Rpc {
    pub name: String,
    pub url: String,
    pub timeout: Duration,
}

/// The settings as far as they could be read, and what is wrong with the file.
pub struct Reading {
    pub settings: Settings,
    pub report: Option<Report>,
}

impl Settings {
    /// Reads the config in force: the trusted one if there is one, whatever the file now says.
    pub fn read(project: Project, overrides: &Overrides, environment: &Environment) -> Reading {
        let state = StateFolder::new(overrides.state_dir.clone());
        let project = Store(&state).governing(project, overrides.project.as_deref());
        match Store(&state).record(&project) {
            Ok(Some(record)) => Self::of(&record.files, project, overrides, environment),
            // With a record that cannot be read, the trust guard lets nothing be paid or run.
            Ok(None) | Err(_) => Self::saved(project, overrides, environment),
        }
    }

    /// Reads the files as they are saved, in order to check them.
    pub fn draft(project: Project, overrides: &Overrides, environment: &Environment) -> Reading {
        let mut reading = Self::saved(project, overrides, environment);
        reading.settings.is_draft = true;
        reading
    }

    /// Reads the config among `files`.
    pub fn of(
        files: &Files,
        project: Project,
        overrides: &Overrides,
        environment: &Environment,
    ) -> Reading {
        let text = files.config.as_deref().unwrap_or_default();
        Self::parsed(files.config_document(), text, project, overrides, environment)
    }

    fn saved(project: Project, overrides: &Overrides, environment: &Environment) -> Reading {
        let text = project.text(CONFIG_FILE).unwrap_or_default();
        Self::parsed(project.document(CONFIG_FILE), &text, project, overrides, environment)
    }

    /// Defaults stand in for mistakes, so that `check` can go on.
    fn parsed(
        document: Result<Option<Document>, Report>,
        text: &str,
        project: Project,
        overrides: &Overrides,
        environment: &Environment,
    ) -> Reading {
        let (settings, report) = match document {
            Ok(document) => file::read(document.as_ref(), project, overrides, environment),
            Err(report) => (file::read(None, project, overrides, environment).0, Some(report)),
        };
        Reading { settings, report: report.map(|report| quoting::without_secrets(report, text)) }
    }

    /// Whether a wallet or an endpoint was given, and the sandbox uses its own instead.
    pub fn are_overruled_by_sandbox(&self) -> bool {
        self.network.value == Network::Sandbox && (self.wallet.is_some() || !self.rpc.is_empty())
    }

    /// The ledger's database, if that is where it is kept.
    pub fn postgres(&self) -> Option<&PostgresUrl> {
        match &self.ledger.as_ref()?.value {
            LedgerPlace::Postgres(url) => Some(url),
            LedgerPlace::File(_) => None,
        }
    }

    /// A report on the saved config, which quotes no line that could hold a secret.
    pub fn without_secrets(&self, report: Report) -> Report {
        quoting::without_secrets(report, &self.project.text(CONFIG_FILE).unwrap_or_default())
    }

    /// The variables for tools' programs. With them a `bursar` finds the same ledger, where a flag or
    /// a variable chose it. A database's URL is a secret, and stays out.
    pub(crate) fn for_children(&self) -> Vec<(&'static str, String)> {
        let text = |path: &std::path::Path| path.to_string_lossy().into_owned();
        let network = Some(self.network.value).filter(|it| {
            self.network.line.is_none()
                && (*it != Network::Sandbox || self.config.get("network").is_some())
        });
        let wallet =
            self.wallet.as_ref().filter(|it| it.line.is_none()).and_then(|it| match &it.value {
                // What is not a path may be a key that was pasted in its place.
                WalletPlace::File(file) => file.exists().then(|| text(file)),
                WalletPlace::Signer(name) => Some(format!("{SIGNER_SCHEME}{name}")),
            });
        let ledger =
            self.ledger.as_ref().filter(|it| it.line.is_none()).and_then(|it| match &it.value {
                LedgerPlace::File(file) => Some(text(file)),
                LedgerPlace::Postgres(_) => None,
            });
        let all = [
            ("BURSAR_STATE_DIR", self.state.root().map(text)),
            ("BURSAR_NETWORK", network.map(|it| it.to_string())),
            ("BURSAR_WALLET", wallet),
            ("BURSAR_LEDGER", ledger),
            // Python would else run a compiled file from the project in place of a trusted script.
            (
                "PYTHONPYCACHEPREFIX",
                self.state.root().filter(|it| it.is_dir()).map(|it| text(&it.join("pycache"))),
            ),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// Knows the secrets in these settings, and the folders that an agent must not see.
    pub fn redactor(&self) -> Redactor {
        let mut redactor = Redactor::new();
        self.rpc.iter().for_each(|rpc| redactor.add_url(&rpc.url));
        if let Some(password) = self.postgres().and_then(PostgresUrl::password) {
            redactor.add_secret(&password);
        }
        if let Some(secret) = self.signer.as_ref().and_then(|it| it.value.secret.as_ref()) {
            redactor.add_secret(secret);
        }
        self.hooks.teach(&mut redactor);
        let (home, tools) = (std::env::home_dir(), user_tools());
        let folders = [
            (Some(self.project.root()), ""),
            (self.state.root(), "state:"),
            (tools.as_deref(), "user:"),
            (home.as_deref(), "~/"),
        ];
        for (folder, prefix) in folders {
            folder.inspect(|folder| redactor.add_folder(folder, prefix));
        }
        redactor
    }
}

impl Reading {
    /// The settings, unless the file has an error.
    pub fn strict(self) -> Result<Settings, Report> {
        self.report.filter(Report::has_errors).map_or(Ok(self.settings), Err)
    }
}

impl<T> Setting<T> {
    fn from_flag(value: T) -> Self {
        Self { value, line: None }
    }

    /// The line of `.ai/bursar.yaml` that set it, if one did.
    pub(crate) fn line(&self) -> Option<u32> {
        self.line
    }

    /// Points `error` at the line that set this value, if the file did.
    pub fn blame(&self, error: ToolChainError) -> ToolChainError {
        match self.line {
            Some(line) => error.in_file(CONFIG_FILE, Some(line)),
            None => error,
        }
    }
}

impl Rpc {
    /// The name of the endpoint at `index`, when it was given none.
    pub fn default_name(index: usize) -> String {
        format!("rpc-{}", index + 1)
    }
}
