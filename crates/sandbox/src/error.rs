//! What can go wrong with a sandbox itself, as opposed to a transaction on it.

use std::io;

use errors_core::{Advice, ErrorCode, Fix, ToolChainError};
use solana_sdk::pubkey::Pubkey;

use crate::format::{FILE_NAME, VERSION};

/// A failure to open, read or arrange a sandbox. No message names a path.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SandboxError {
    /// The folder or the database cannot be read or written.
    #[error("The sandbox's `{FILE_NAME}` cannot be used: {reason}")]
    #[non_exhaustive]
    Storage {
        /// What the system or SQLite said.
        reason: String,
    },
    /// The database holds something that no sandbox wrote.
    #[error("The sandbox's `{FILE_NAME}` is damaged")]
    Damaged,
    /// A newer release created the database, which was left untouched.
    #[error(
        "The sandbox's `{FILE_NAME}` has format {found}, and this version of Bursar reads up to {VERSION}"
    )]
    #[non_exhaustive]
    NewerVersion {
        /// The database's format.
        found: u32,
    },
    /// The cluster cannot be removed, because a process has it open.
    #[error("The sandbox is in use by another process, and was left as it is")]
    InUse,
    /// There is no mint at the address.
    #[error("`{0}` is not a mint")]
    NotAMint(Pubkey),
    /// An account was set to a program or sysvar whose data is not valid.
    #[error("The account `{0}` is not a valid program or sysvar")]
    Unloadable(Pubkey),
    /// A balance, supply, height or time would not fit its field.
    #[error("A number is too large for the sandbox")]
    Overflow,
    /// The system gave no random bytes for the wallet's key.
    #[error("The system has no source of randomness for the sandbox's key")]
    NoRandomness,
    /// A request's thread ended without an answer.
    #[error("The sandbox stopped before it answered")]
    Interrupted,
}

impl From<io::Error> for SandboxError {
    fn from(error: io::Error) -> Self {
        // The system's own words name no path, and tell apart what has no kind, such as too many
        // open files.
        let system = error.raw_os_error().map(io::Error::from_raw_os_error);
        Self::Storage {
            reason: system.map_or_else(|| error.kind().to_string(), |it| it.to_string()),
        }
    }
}

// For `?` in this crate. The library is no part of its interface.
#[doc(hidden)]
impl From<rusqlite::Error> for SandboxError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};

        match error.sqlite_error() {
            // Only the code's own text is used, because rusqlite's message can hold the path.
            Some(failure) if !matches!(failure.code, DatabaseCorrupt | NotADatabase) => {
                let reason = rusqlite::ffi::code_to_str(failure.extended_code.get()).to_lowercase();
                Self::Storage { reason }
            }
            _ => Self::Damaged,
        }
    }
}

// For `?` in this crate. The library is no part of its interface.
#[doc(hidden)]
impl From<bincode::Error> for SandboxError {
    fn from(_: bincode::Error) -> Self {
        Self::Damaged
    }
}

impl From<serde_json::Error> for SandboxError {
    fn from(_: serde_json::Error) -> Self {
        Self::Damaged
    }
}

impl From<SandboxError> for ToolChainError {
    fn from(error: SandboxError) -> Self {
        let hint = match error {
            SandboxError::Storage { .. } => {
                "Ask the operator to check that the state folder is writable and has space."
            }
            SandboxError::Damaged => {
                "Ask the operator to start afresh with `bursar sandbox reset`."
            }
            SandboxError::InUse => {
                "Stop every server and console that runs on this project's sandbox first."
            }
            SandboxError::NewerVersion { .. } => {
                "Ask the operator to upgrade Bursar, or to use another state folder."
            }
            _ => return Self::new(ErrorCode::InternalError, error.to_string()),
        };
        Self::new(ErrorCode::StorageError, error.to_string())
            .with_detail("sandbox", FILE_NAME)
            .with_extension(Fix::Hint)
            .with_hint(hint)
            .with_advice(Advice::repeat_if(matches!(error, SandboxError::Storage { .. })))
    }
}
