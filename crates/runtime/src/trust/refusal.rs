//! What an agent is told when trust stands in its way.

use errors_core::{ErrorCode, Fix, ToolChainError, printable};
use wallet::Pubkey;

use super::record::FORMAT;
use crate::project::CONFIG_FILE;

const ASK: &str = "No change of arguments or files will help. Ask the operator to run `bursar \
                   trust` in this project, then repeat the call.";
pub(crate) const ABOUT_TOOLS: &str = "A tool file takes effect here only once it is trusted: ask \
                                      the operator to run `bursar trust`.";

struct NotTrusted;

/// Whether `bursar trust`, or a restart after it, is what `error` asks for.
pub fn is_refusal(error: &ToolChainError) -> bool {
    error.extension::<NotTrusted>().is_some()
}

pub(crate) fn on_mainnet() -> ToolChainError {
    refusal("Nothing is spent on mainnet until the operator has trusted this project's files")
}

pub(crate) fn for_wallet(wallet: Pubkey) -> ToolChainError {
    refusal(format!("The operator has not trusted this project's files for {wallet}"))
}

pub(crate) fn withdrawn() -> ToolChainError {
    refusal("The operator has withdrawn trust from this project's files")
}

pub(crate) fn stale_config() -> ToolChainError {
    refusal("Bursar started with another config than the one that is now trusted")
        .with_hint("Ask the operator to restart Bursar, then repeat the call.")
}

pub(crate) fn changed(tool: &str, file: &str) -> ToolChainError {
    let message =
        format!("`{tool}` uses `{}`, which changed after it was trusted", printable(file));
    ToolChainError::new(ErrorCode::PermissionDenied, message).with_hint(
        "Put the file back as it was, or ask the operator to run `bursar trust` for the new one.",
    )
}

pub(crate) fn unreviewed(tool: &str, file: &str) -> ToolChainError {
    let message = format!("`{tool}` may load `{}`, which was not trusted with it", printable(file));
    ToolChainError::new(ErrorCode::PermissionDenied, message)
        .with_hint("Remove the file if it is new, or ask the operator to run `bursar trust`.")
}

pub(crate) fn damaged(error: serde_json::Error) -> ToolChainError {
    ToolChainError::new(ErrorCode::StorageError, "The record of what was trusted is damaged")
        .with_detail("reason", "the record of trust is damaged")
        .with_hint(ASK)
        .with_source(error)
}

pub(crate) fn too_new(found: u64) -> ToolChainError {
    let reason = format!("it has format {found}, and this version of Bursar reads up to {FORMAT}");
    let message = format!("The record of what was trusted cannot be used: {reason}");
    ToolChainError::new(ErrorCode::StorageError, message)
        .with_detail("reason", reason)
        .with_detail("format", found)
        .with_extension(Fix::Upgrade)
        .with_hint("Ask the operator to upgrade Bursar.")
}

fn refusal(message: impl Into<String>) -> ToolChainError {
    ToolChainError::new(ErrorCode::PolicyViolation, message)
        .with_detail("policy_name", "not_trusted")
        .with_extension(NotTrusted)
        .with_extension(Fix::Text("Read the files, and put them in force, with `bursar trust`."))
        .with_hint(ASK)
        .in_file(CONFIG_FILE, None)
}
