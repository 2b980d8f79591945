//! What to tell the operator to do, with commands that find the same ledger as this run did.

use std::path::PathBuf;

use ledger::Agent;
pub(crate) use payments::advice::{fix, problem};
use runtime::settings::{LedgerPlace, SIGNER_SCHEME, WalletPlace};

use crate::flags::Flags;
use crate::terminal::shell_word;

/// Writes commands that will find the same ledger as this run did.
pub(crate) struct Commands {
    flags: String,
}

impl Commands {
    pub(crate) fn like(flags: &Flags) -> Self {
        let path = |path: &PathBuf| shell_word(&path.to_string_lossy());
        // A URL may hold a key, so it is left for the operator to fill in.
        let typed_url = !flags.rpc().is_empty() && std::env::var_os("BURSAR_RPC_URL").is_none();
        let ledger = |place: &LedgerPlace| match place {
            LedgerPlace::File(file) => Some(path(file)),
            LedgerPlace::Postgres(_) => {
                std::env::var_os("BURSAR_LEDGER").is_none().then(|| "URL".to_owned())
            }
        };
        let wallet = |place: &WalletPlace| match place {
            // What is not a path may be a key that was pasted in its place.
            WalletPlace::File(file) => file.exists().then(|| path(file)),
            WalletPlace::Signer(name) => Some(format!("{SIGNER_SCHEME}{name}")),
        };
        let given = [
            ("project", flags.project.as_ref().map(path)),
            ("state-dir", flags.state_dir.as_ref().map(path)),
            ("network", flags.network.map(|network| network.to_string())),
            ("wallet", flags.wallet.as_ref().and_then(wallet)),
            ("ledger", flags.ledger.as_ref().and_then(ledger)),
            ("rpc-url", typed_url.then(|| "URL".to_owned())),
        ];
        let flags = given.into_iter().filter_map(|(name, it)| Some(format!(" --{name} {}", it?)));
        Self { flags: flags.collect() }
    }

    /// `bursar`, then `arguments`, then this run's flags.
    pub(crate) fn line(&self, arguments: &str) -> String {
        format!("bursar {arguments}{}", self.flags)
    }

    /// The command that lifts the freeze on `agent`, or on all.
    pub(crate) fn unfreeze(&self, agent: Option<&Agent>) -> String {
        let flag = agent.map(|agent| format!(" --agent {}", shell_word(agent.as_str())));
        self.line(&format!("unfreeze{}", flag.unwrap_or_default()))
    }
}
