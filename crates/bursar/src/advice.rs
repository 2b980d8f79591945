//! What to tell the operator to do. An error's own hint is written for an agent.

use std::path::PathBuf;

use errors_core::{ErrorCode, Fix, ToolChainError};
use ledger::{Agent, OnPostgres};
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

/// The error's message, and the line that caused it if that is known.
pub(crate) fn problem(error: &ToolChainError) -> String {
    match (&error.failed_at.config_path, error.failed_at.line) {
        (Some(file), Some(line)) => format!("{} ({file}:{line})", error.message),
        _ => error.message.clone(),
    }
}

/// How the operator puts `error` right.
pub(crate) fn fix(error: &ToolChainError) -> &str {
    match error.extension() {
        Some(Fix::Text(text)) => text,
        Some(Fix::Upgrade) => {
            "A later release of Bursar wrote this, so upgrade Bursar here too. Nothing was changed."
        }
        Some(_) => &error.hint,
        None if error.extension::<OnPostgres>().is_some() => for_database(error),
        None => by_code(error),
    }
}

fn by_code(error: &ToolChainError) -> &str {
    match error.code {
        // These hints suit the operator too, and know more than the code does.
        ErrorCode::InsufficientBalance
        | ErrorCode::SessionNotFound
        | ErrorCode::InvalidSessionState => &error.hint,
        ErrorCode::InvalidWallet => {
            "Set `wallet` in .ai/bursar.yaml, or --wallet, to a key file (`bursar wallet new` \
             makes one), or to hsm://NAME for an entry of `signers`."
        }
        ErrorCode::StorageError => {
            "Give this user room and write access in the ledger's folder and the state folder, and \
             check that `ledger` names this wallet's own. Never delete a ledger: it is what keeps \
             a payment from being made twice."
        }
        ErrorCode::NetworkError | ErrorCode::RpcError | ErrorCode::Timeout => {
            "Check the endpoint's URL and that its node is up, or list another under `rpc`."
        }
        ErrorCode::RateLimitExceeded => {
            "Raise the endpoint's rate limit, or list another under `rpc`."
        }
        ErrorCode::ConfigValidationError => "Correct the file. `bursar check` shows its mistakes.",
        code => code.explain().fix,
    }
}

fn for_database(error: &ToolChainError) -> &'static str {
    if error.retryable {
        "Check that PostgreSQL is up, is the primary, and can be reached at the host and port in \
         `ledger`. Then try again."
    } else {
        "Check the user, password, database and `sslmode` in `ledger`, and that this role may \
         write the ledger's tables. Never drop a ledger: it is what keeps a payment from being \
         made twice."
    }
}
