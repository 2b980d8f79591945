//! Why the ledger could not do what was asked.

use errors_core::{Advice, Effect, ErrorCode, Fix, ToolChainError};

use crate::{Rotated, SessionId, Status};

/// A failure of the ledger itself. A payment that is refused is an answer, not an error.
///
/// Its message names no path or password; the database's own words are in its source.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct LedgerError(#[from] pub(crate) StoreError);

pub(crate) type Result<T, E = StoreError> = std::result::Result<T, E>;

type Source = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error("a budget has yet to be added up")]
    Behind,
    #[error("a question turned out to need a write")]
    NeedsWriter,
    #[error("a question turned out to be one that may take long")]
    NeedsThread,
    #[error("{0}")]
    Database(DatabaseErrorKind, #[source] Source),
    #[error("a write was not confirmed, and may or may not have been kept")]
    Unconfirmed(#[source] Source),
    #[error("a write was undone, because its caller had given up")]
    Abandoned,
    #[error(transparent)]
    Policy(ToolChainError),
    #[error("what is there is not a Bursar ledger")]
    Foreign,
    #[error("its URL cannot be read: {0}")]
    Url(String),
    #[error("it has format {found}, and this version of Bursar reads up to {known}")]
    TooNew { found: u32, known: u32 },
    #[error(
        "its format is not yet this release's, and only the role that owns its tables can migrate it"
    )]
    Unmigrated,
    #[error("it belongs to {found}, not to {expected}")]
    WrongOwner { found: String, expected: String },
    #[error("this wallet was replaced, and its books have gone to {0}")]
    Rotated(String),
    #[error("it was moved to {0}")]
    Moved(String),
    #[error("{0} already has records of its own, and two audit logs cannot become one")]
    Occupied(String),
    #[error("a stored record cannot be read")]
    Record(#[from] serde_json::Error),
    #[error("its books do not add up: {0}")]
    Inconsistent(String),
    #[error("session {id} cannot go from {from} to {to} in this way")]
    Transition { id: SessionId, from: Status, to: Status },
}

/// What a database's error comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum DatabaseErrorKind {
    #[error("the disk is full")]
    Full,
    #[error("it is read-only")]
    ReadOnly,
    #[error("its file cannot be opened")]
    Unopened,
    #[error("its database does not exist")]
    Absent,
    #[error("its database cannot be reached")]
    Unreachable,
    #[error("its database refused the user or the password")]
    Login,
    #[error("its database offers no TLS, or wants a password and was given none")]
    Handshake,
    #[error("its database's certificate is not trusted")]
    Untrusted,
    #[error("another process has kept it locked")]
    Locked,
    #[error("a write that shared a transaction with this one failed")]
    Undone,
    #[error("it is damaged")]
    Damaged,
    #[error("the disk reported an error")]
    Disk,
    #[error("the database refused the operation")]
    Refused,
}

impl StoreError {
    pub(crate) fn is_unreachable(&self) -> bool {
        matches!(self, Self::Database(DatabaseErrorKind::Unreachable, _))
    }

    fn has_own_remedy(&self) -> bool {
        matches!(
            self,
            Self::Database(DatabaseErrorKind::Untrusted, _)
                | Self::WrongOwner { .. }
                | Self::Rotated(_)
                | Self::Moved(_)
                | Self::Occupied(_)
                | Self::Unmigrated
        )
    }

    /// Whether the remedy lies with a database server, and not with a file.
    fn concerns_postgres(&self) -> bool {
        match self {
            Self::Database(DatabaseErrorKind::Locked | DatabaseErrorKind::Undone, source) => {
                source.is::<tokio_postgres::Error>()
            }
            Self::Database(_, source) => !source.is::<rusqlite::Error>(),
            Self::Unconfirmed(source) => source.downcast_ref().is_some_and(Self::concerns_postgres),
            Self::Url(_) | Self::Moved(_) | Self::Occupied(_) | Self::Unmigrated => true,
            _ => false,
        }
    }
}

/// An [extension](ToolChainError::with_extension) of an error that is about a PostgreSQL database.
#[expect(clippy::exhaustive_structs, reason = "it is only a mark")]
pub struct OnPostgres;

impl From<LedgerError> for ToolChainError {
    fn from(LedgerError(fault): LedgerError) -> Self {
        let code = match fault {
            StoreError::Policy(error) => return error,
            StoreError::Transition { .. } => ErrorCode::InternalError,
            _ => ErrorCode::StorageError,
        };
        let mut error = Self::new(code, format!("The ledger cannot be used: {fault}"))
            .with_detail("reason", fault.to_string());
        if fault.concerns_postgres() {
            error = error.with_detail("database", "postgres").with_extension(OnPostgres);
        }
        let passing = |error: Self| error.with_advice(Advice::REPEAT);
        if fault.has_own_remedy() {
            error = error.with_extension(Fix::Hint);
        }
        match &fault {
            StoreError::Unconfirmed(_) => passing(error).with_effect(Effect::Unknown),
            StoreError::Database(
                DatabaseErrorKind::Locked
                | DatabaseErrorKind::Unreachable
                | DatabaseErrorKind::Undone,
                _,
            ) => passing(error),
            StoreError::Database(DatabaseErrorKind::Untrusted, _) => error.with_hint(
                "The operator must name the database's authority with `sslrootcert` in its URL, \
                 and use a host name that its certificate has.",
            ),
            StoreError::TooNew { found, .. } => error
                .with_detail("format", *found)
                .with_extension(Fix::Upgrade)
                .with_hint("Ask the operator to upgrade Bursar."),
            StoreError::WrongOwner { .. } => error
                .with_hint("Ask the operator to give this wallet and network their own ledger."),
            StoreError::Rotated(to) => error
                .with_extension(Rotated { to: to.clone() })
                .with_hint("The operator must set `wallet` to the new key, and restart Bursar."),
            StoreError::Unmigrated => error.with_hint(
                "The operator must run `bursar doctor` once with the owner's `ledger` URL.",
            ),
            StoreError::Moved(_) => error
                .with_hint("The operator must set `ledger` to that database, and restart Bursar."),
            StoreError::Occupied(_) => error.with_hint("Nothing was moved. Use an empty database."),
            _ => error,
        }
        .with_source(fault)
    }
}
