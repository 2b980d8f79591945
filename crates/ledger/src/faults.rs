//! Making writes fail on purpose, for a simulation. Only with the `faults` feature.

use std::sync::Arc;

use rusqlite::ffi;

use crate::database::Transaction;
use crate::database::sqlite::commit_fault;
use crate::error::StoreError;

/// How one write ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Commit {
    /// As it should.
    Kept,
    /// Nothing is kept, and the caller is told that the disk is full.
    Refused,
    /// Nothing is kept, and the caller is told that it may have been.
    Lost,
    /// It is kept, and the caller is told that it may not have been.
    Unconfirmed,
}

pub(crate) type Hook = Arc<dyn Fn() -> Commit + Send + Sync>;

impl Commit {
    /// Ends `transaction` in this way, with the errors that SQLite would give.
    pub(crate) fn end(self, transaction: Box<dyn Transaction>) -> Result<(), StoreError> {
        if matches!(self, Self::Kept | Self::Unconfirmed) {
            transaction.commit()?;
        }
        let code = match self {
            Self::Kept => return Ok(()),
            Self::Refused => ffi::SQLITE_FULL,
            Self::Lost | Self::Unconfirmed => ffi::SQLITE_IOERR_FSYNC,
        };
        Err(commit_fault(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None)))
    }
}
