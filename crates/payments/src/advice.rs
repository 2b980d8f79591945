//! What to tell the operator to do. An error's own hint is written for an agent.

mod remedy;

use errors_core::{ErrorCode, Fix, ToolChainError};
use ledger::OnPostgres;

pub use self::remedy::{Remedy, UNDELIVERED};

/// The error's message, and the line that caused it if that is known.
pub fn problem(error: &ToolChainError) -> String {
    match (&error.failed_at.config_path, error.failed_at.line) {
        (Some(file), Some(line)) => format!("{} ({file}:{line})", error.message),
        _ => error.message.clone(),
    }
}

/// How the operator puts `error` right.
pub fn fix(error: &ToolChainError) -> &str {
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
