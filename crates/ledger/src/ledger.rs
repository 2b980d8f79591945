//! The handle, and the transactions in which its operations run.

mod advance;
mod auditing;
mod clock_repair;
mod counts;
mod leases;
mod moving;
mod open;
mod people;
mod policies;
mod read;
mod receivers;
mod responses;
mod sign_ins;
mod spending;
mod tokens;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use policy::Timestamp;

pub use advance::{ManualResolution, SignDecision};
pub use counts::PaymentCounts;
pub use leases::{DeliveryFailure, Lease};
pub use open::{Duplicate, OpenRequest, Opened};
pub use people::Vote;
pub use receivers::{Backlog, Subscription};
pub use spending::DailySpend;

use crate::database::postgres::Postgres;
use crate::database::sqlite::Sqlite;
use crate::database::{Access, Database, Transaction};
use crate::error::{Result, StoreError};
use crate::lanes::Lanes;
use crate::tables::Tables;
use crate::write_tx::WriteTx;
use crate::{Clock, ClockLag, LedgerError, Owner, PostgresUrl};

/// One wallet's payments. Clones share their connections, and processes may share the database.
#[derive(Clone)]
pub struct Ledger {
    pub(crate) database: Arc<dyn Database>,
    pub(crate) owner: Arc<Owner>,
    pub(crate) lanes: Arc<Lanes>,
    /// `None` goes by the database's.
    pub(crate) clock: Option<Arc<dyn Clock>>,
    pub(crate) is_abandoned: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    #[cfg(feature = "faults")]
    pub(crate) faults: Option<crate::faults::Hook>,
}

/// The bearer tokens and console sign-ins that share a ledger's database and audit log.
#[derive(Clone, Copy, Debug)]
pub struct Credentials<'a>(&'a Ledger);

/// The webhooks' receivers, and their queues of a ledger's events.
#[derive(Clone, Copy, Debug)]
pub struct Outbox<'a>(&'a Ledger);

impl Ledger {
    /// Opens the SQLite file at `path`, creating it or bringing its format up to date.
    ///
    /// A file from a later release, of another program or of another owner is refused untouched.
    pub fn open(path: &Path, owner: Owner, clock: Arc<dyn Clock>) -> Result<Self, LedgerError> {
        Ok(Self::new(Sqlite::open(path, &owner)?, owner, Some(clock)))
    }

    /// As [`Self::open`], for a PostgreSQL database. Any number of servers may do so at once, and
    /// they all go by the database's clock. Its methods must not be called from async code.
    pub fn connect(url: &PostgresUrl, owner: Owner) -> Result<Self, LedgerError> {
        Ok(Self::new(Postgres::open(url, &owner)?, owner, None))
    }

    /// Whose ledger the database at `url` has, if it has one. Nothing is created.
    pub fn owner_at(url: &PostgresUrl) -> Result<Option<Owner>, LedgerError> {
        Ok(Postgres::owner_at(url)?)
    }

    /// A ledger that lasts as long as its handles, for tests and simulations.
    pub fn in_memory(owner: Owner, clock: Arc<dyn Clock>) -> Result<Self, LedgerError> {
        Ok(Self::new(Sqlite::in_memory(&owner)?, owner, Some(clock)))
    }

    fn new(database: impl Database + 'static, owner: Owner, clock: Option<Arc<dyn Clock>>) -> Self {
        Self {
            database: Arc::new(database),
            owner: Arc::new(owner),
            lanes: Arc::default(),
            clock,
            is_abandoned: None,
            #[cfg(feature = "faults")]
            faults: None,
        }
    }

    /// A handle whose writes are undone, and fail, if `is_abandoned` says so just before their
    /// commit. A write may wait for its turn until after its caller has given up.
    #[must_use]
    pub fn unless(&self, is_abandoned: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { is_abandoned: Some(Arc::new(is_abandoned)), ..self.clone() }
    }

    /// Who may use it.
    pub fn credentials(&self) -> Credentials<'_> {
        Credentials(self)
    }

    /// Who is told of what happens in it.
    pub fn outbox(&self) -> Outbox<'_> {
        Outbox(self)
    }

    /// Whose payments these are.
    pub fn owner(&self) -> &Owner {
        &self.owner
    }

    /// Runs `work` alone among all processes. What it wrote is on disk when this returns.
    pub(crate) fn write<T>(
        &self,
        work: impl FnOnce(WriteTx) -> Result<T>,
    ) -> Result<T, LedgerError> {
        let transaction = self.begin(Access::Write)?;
        let tx = self.tx(Tables(&*transaction))?;
        // First, so that no operation ever sees a session that should have expired.
        tx.expire_idle()?;
        let answer = work(tx)?;
        if self.is_abandoned.as_ref().is_some_and(|is_abandoned| is_abandoned()) {
            return Err(StoreError::Abandoned.into());
        }
        #[cfg(feature = "faults")]
        if let Some(commit) = &self.faults {
            commit().end(transaction)?;
            return Ok(answer);
        }
        transaction.commit()?;
        Ok(answer)
    }

    /// As [`Self::write`], for work that asks the policy. A new budget is first added up in short
    /// transactions, so that other writers do not wait while the whole journal is read.
    fn write_judging<T>(&self, work: impl Fn(WriteTx) -> Result<T>) -> Result<T, LedgerError> {
        match self.write(|tx| work(WriteTx { may_defer: true, ..tx })) {
            Err(LedgerError(StoreError::Behind(Some(policy)))) => {
                self.standings_at_leisure(&policy)?;
                self.write(work)
            }
            done => done,
        }
    }

    /// Moves the ledger's time on, at the start of a write.
    fn tx<'a>(&self, tables: Tables<'a>) -> Result<WriteTx<'a>> {
        let (now, window_end) = self.times(tables)?;
        tables.set_time(now)?;
        Ok(WriteTx { tables, now, window_end, may_defer: false })
    }

    /// The ledger's time, and the [end of limits' windows](WriteTx::window_end).
    fn times(&self, tables: Tables) -> Result<(Timestamp, Timestamp)> {
        let clock = self.read_clock(tables)?;
        let now = clock.max(tables.latest_time()?);
        Ok((now, ClockLag::between(clock, now).map_or(now, |lag| lag.clock)))
    }

    /// Runs `work` on one consistent view.
    fn read<T>(&self, work: impl FnOnce(Tables) -> Result<T>) -> Result<T, LedgerError> {
        Ok(work(Tables(&*self.begin(Access::Read)?))?)
    }

    /// As [`Self::read`], for a question that may be slow. No payment waits for it.
    fn browse<T>(&self, work: impl FnOnce(Tables) -> Result<T>) -> Result<T, LedgerError> {
        Ok(work(Tables(&*self.begin(Access::Browse)?))?)
    }

    /// A ledger that was moved is not even read, for it would deny what has been paid since. Nor is
    /// one whose format has become a later release's.
    fn begin(&self, access: Access) -> Result<Box<dyn Transaction + '_>> {
        let transaction = self.database.begin(access)?;
        Tables(&*transaction).moved_to()?.map_or(Ok(transaction), |to| Err(StoreError::Moved(to)))
    }

    /// The clock's time, unless an earlier write has used a later one.
    fn time(&self, tables: Tables) -> Result<Timestamp> {
        Ok(self.read_clock(tables)?.max(tables.latest_time()?))
    }

    fn read_clock(&self, tables: Tables) -> Result<Timestamp> {
        self.clock.as_ref().map_or_else(|| tables.0.now(), |clock| Ok(clock.now()))
    }
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ledger").field("owner", self.owner()).finish_non_exhaustive()
    }
}
