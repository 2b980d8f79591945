//! Why the ledger could not do what was asked.

use errors_core::{Effect, ErrorCode, ToolChainError};
use rusqlite::ErrorCode as Sqlite;

use crate::{SessionId, Status};

/// A failure of the ledger itself. A payment that is refused is an answer, not an error.
///
/// Its message names no path; the database's own words are in its source.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct LedgerError(#[from] pub(crate) Fault);

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{}", describe(.0))]
    Database(#[from] rusqlite::Error),
    #[error("a write was not confirmed, and may or may not have been kept")]
    Unconfirmed(#[source] rusqlite::Error),
    #[error("the file is not a Bursar ledger")]
    Foreign,
    #[error("it has format {found}, and this version of Bursar reads up to {known}")]
    TooNew { found: u32, known: u32 },
    #[error("it belongs to {found}, not to {expected}")]
    WrongOwner { found: String, expected: String },
    #[error("a stored record cannot be read")]
    Record(#[from] serde_json::Error),
    #[error("its books do not add up: {0}")]
    Inconsistent(String),
    #[error("session {id} cannot go from {from} to {to} in this way")]
    Transition { id: SessionId, from: Status, to: Status },
}

impl Fault {
    /// A commit that failed for lack of room or of rights certainly kept nothing.
    pub(crate) fn of_commit(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(Sqlite::DiskFull | Sqlite::ReadOnly) => Self::Database(error),
            _ => Self::Unconfirmed(error),
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        let Self::Database(error) = self else { return false };
        error.sqlite_error_code() == Some(Sqlite::DatabaseBusy)
    }
}

fn describe(error: &rusqlite::Error) -> &'static str {
    match error.sqlite_error_code() {
        Some(Sqlite::DiskFull) => "the disk is full",
        Some(Sqlite::ReadOnly | Sqlite::PermissionDenied) => "it is read-only",
        Some(Sqlite::CannotOpen) => "its file cannot be opened",
        Some(Sqlite::DatabaseBusy) => "another process has kept it locked",
        Some(Sqlite::NotADatabase | Sqlite::DatabaseCorrupt) => "its file is damaged",
        Some(Sqlite::SystemIoFailure) => "the disk reported an error",
        _ => "the database refused the operation",
    }
}

impl From<LedgerError> for ToolChainError {
    fn from(LedgerError(fault): LedgerError) -> Self {
        let code = match fault {
            Fault::Transition { .. } => ErrorCode::InternalError,
            _ => ErrorCode::StorageError,
        };
        let error = Self::new(code, format!("The ledger cannot be used: {fault}"))
            .with_detail("reason", fault.to_string());
        match &fault {
            Fault::Unconfirmed(_) => error.with_effect(Effect::Unknown),
            Fault::TooNew { .. } => error.with_hint("Ask the operator to upgrade Bursar."),
            Fault::WrongOwner { .. } => error
                .with_hint("Ask the operator to give this wallet and network their own ledger."),
            busy if busy.is_busy() => error
                .with_retryable(true)
                .with_hint("Repeat the same call, with the same idempotency key, in a moment."),
            _ => error,
        }
        .with_source(fault)
    }
}
