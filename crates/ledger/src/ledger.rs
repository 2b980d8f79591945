//! The handle, and the transactions in which its operations run.

mod advance;
mod open;
mod people;
mod read;
mod responses;

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::{Connection, TransactionBehavior};

pub use advance::{Clearance, Ruling};
pub use open::{Application, Duplicate, Opened};
pub use people::Vote;
pub use read::Filter;

use crate::books::Books;
use crate::error::{Fault, Result};
use crate::tables::Tables;
use crate::{Clock, LedgerError, Owner, sqlite};

/// One wallet's payments. Clones share a connection, and processes may share the file.
#[derive(Clone)]
pub struct Ledger {
    pub(crate) shared: Arc<Shared>,
    pub(crate) clock: Arc<dyn Clock>,
    #[cfg(feature = "faults")]
    pub(crate) faults: Option<crate::faults::Hook>,
}

pub(crate) struct Shared {
    connection: Mutex<Connection>,
    is_in_memory: bool,
    owner: Owner,
}

impl Ledger {
    /// Opens the SQLite file at `path`, creating it or bringing its format up to date.
    ///
    /// A file from a later release, of another program or of another owner is refused untouched.
    pub fn open(path: &Path, owner: Owner, clock: Arc<dyn Clock>) -> Result<Self, LedgerError> {
        Ok(Self::new(sqlite::open(path, &owner)?, owner, clock))
    }

    /// A ledger that lasts as long as its handles, for tests and simulations.
    pub fn in_memory(owner: Owner, clock: Arc<dyn Clock>) -> Result<Self, LedgerError> {
        Ok(Self::new(sqlite::in_memory(&owner)?, owner, clock))
    }

    fn new(connection: Connection, owner: Owner, clock: Arc<dyn Clock>) -> Self {
        let is_in_memory = connection.path() == Some("");
        Self {
            shared: Arc::new(Shared { connection: Mutex::new(connection), is_in_memory, owner }),
            clock,
            #[cfg(feature = "faults")]
            faults: None,
        }
    }

    /// Whose payments these are.
    pub fn owner(&self) -> &Owner {
        &self.shared.owner
    }

    /// Whether it is in memory, so that its methods never wait for a disk or another process.
    pub fn is_in_memory(&self) -> bool {
        self.shared.is_in_memory
    }

    /// Runs `work` alone among all processes. What it wrote is on disk when this returns.
    fn write<T>(&self, work: impl FnOnce(Books) -> Result<T>) -> Result<T, LedgerError> {
        let mut connection = self.connection();
        let transaction = (connection.transaction_with_behavior(TransactionBehavior::Immediate))
            .map_err(Fault::from)?;
        let tables = Tables(&transaction);
        let books = Books { tables, now: tables.time(self.clock.now())? };
        tables.set_time(books.now)?;
        // First, so that no operation ever sees a session that should have expired.
        books.expire_idle()?;
        let answer = work(books)?;
        #[cfg(feature = "faults")]
        if let Some(commit) = &self.faults {
            commit().end(transaction)?;
            return Ok(answer);
        }
        transaction.commit().map_err(Fault::of_commit)?;
        Ok(answer)
    }

    /// Runs `work` on one consistent view.
    fn read<T>(&self, work: impl FnOnce(Tables) -> Result<T>) -> Result<T, LedgerError> {
        let mut connection = self.connection();
        let transaction = connection.transaction().map_err(Fault::from)?;
        Ok(work(Tables(&transaction))?)
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        // A panic rolls its transaction back as it unwinds, so the connection is still sound.
        self.shared.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ledger").field("owner", self.owner()).finish_non_exhaustive()
    }
}
