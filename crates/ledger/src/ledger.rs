//! The handle, and the transactions in which its operations run.

mod advance;
mod auditing;
mod clock_repair;
mod counts;
mod finality;
mod history;
mod lanes;
mod leases;
mod moving;
mod open;
mod parents;
mod people;
mod policies;
mod rates;
mod read;
mod receivers;
mod recover;
mod refunds;
mod responses;
mod rotating;
mod runs;
mod sequences;
mod sign_ins;
mod spending;
mod task_budgets;
mod tokens;
mod writer;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use policy::Timestamp;

pub use advance::SignDecision;
pub use counts::PaymentCounts;
pub use lanes::Lane;
pub use leases::{DeliveryFailure, Lease};
pub use open::{Duplicate, OpenRequest, Opened};
pub use parents::{OpenAllRequest, OpenedAll, Refusal};
pub use people::{Ballot, Vote};
pub use receivers::{Backlog, Subscription};
pub use recover::MissingPayment;
pub use refunds::Refunded;
pub use task_budgets::BudgetRequest;

use self::lanes::Lanes;
use self::writer::{GAP, SharedBatch};
use crate::database::postgres::Postgres;
use crate::database::sqlite::Sqlite;
use crate::database::{Access, Database, Transaction};
use crate::error::{Result, StoreError};
use crate::tables::Tables;
use crate::tx_batch::{IsAbandoned, TxBatch};
use crate::write_tx::WriteTx;
use crate::{Clock, LedgerError, Owner, PostgresUrl};

/// One wallet's payments. Clones share their connections, and processes may share the database.
#[derive(Clone)]
pub struct Ledger {
    pub(crate) database: Arc<dyn Database>,
    pub(crate) owner: Arc<Owner>,
    pub(crate) lanes: Arc<Lanes>,
    /// `None` goes by the database's.
    pub(crate) clock: Option<Arc<dyn Clock>>,
    pub(crate) is_abandoned: Option<IsAbandoned>,
    /// The open transaction, in the handle that is given to the work that runs in it.
    pub(crate) batch: Option<SharedBatch>,
    /// In a handle that answers questions, and leaves writes to the writer.
    pub(crate) only_reads: bool,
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
            batch: None,
            only_reads: false,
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

    /// Runs `work` alone among all processes. What it wrote is on disk when this returns, or under
    /// [`Self::run`] when that does.
    pub(crate) fn write<T>(
        &self,
        work: impl FnOnce(WriteTx) -> Result<T>,
    ) -> Result<T, LedgerError> {
        let caller = self.is_abandoned.as_ref();
        let work = |tx: WriteTx| tx.check_owner(&self.owner).and_then(|()| work(tx));
        if self.only_reads {
            return Err(StoreError::NeedsWriter.into());
        }
        if let Some(shared) = &self.batch {
            return Ok(shared.with(|batch| batch.write(caller, work))?);
        }
        let mut batch = self.begin(Access::Write)?;
        let answer = batch.write(caller, work);
        if matches!(answer, Ok(_) | Err(StoreError::Behind)) {
            self.commit(batch)?;
        }
        Ok(answer?)
    }

    /// As [`Self::write`], for work that asks the policy. A budget that is far behind is added up
    /// in short transactions, and other writers have their turns between them.
    fn write_judging<T>(&self, work: impl Fn(WriteTx) -> Result<T>) -> Result<T, LedgerError> {
        loop {
            match self.write(&work) {
                Err(LedgerError(StoreError::Behind)) if self.batch.is_none() => {
                    std::thread::sleep(GAP);
                }
                done => return done,
            }
        }
    }

    fn commit(&self, batch: TxBatch) -> Result<()> {
        let transaction = batch.finish()?;
        #[cfg(feature = "faults")]
        if let Some(commit) = &self.faults {
            return commit().end(transaction);
        }
        transaction.commit()
    }

    /// Runs `work` on one consistent view.
    fn read<T>(&self, work: impl FnOnce(Tables) -> Result<T>) -> Result<T, LedgerError> {
        self.view(Access::Read, |view| work(view.tables()))
    }

    /// As [`Self::read`], with the ledger's time.
    fn read_now<T>(
        &self,
        work: impl FnOnce(Tables, Timestamp) -> Result<T>,
    ) -> Result<T, LedgerError> {
        self.view(Access::Read, |view| work(view.tables(), view.now()?))
    }

    /// As [`Self::read`], for a question that may be slow. No payment waits for it.
    fn browse<T>(&self, work: impl FnOnce(Tables) -> Result<T>) -> Result<T, LedgerError> {
        self.view(Access::Browse, |view| work(view.tables()))
    }

    fn view<T>(
        &self,
        access: Access,
        work: impl FnOnce(&TxBatch) -> Result<T>,
    ) -> Result<T, LedgerError> {
        Ok(match &self.batch {
            Some(_) if self.only_reads && access == Access::Browse => Err(StoreError::NeedsThread)?,
            Some(shared) => shared.with(|batch| batch.attempt(work))?,
            None => work(&self.begin(access)?)?,
        })
    }

    fn begin(&self, access: Access) -> Result<TxBatch> {
        self.batch_in(self.database.begin(access)?)
    }

    /// A ledger that was moved is not even read, for it would deny what has been paid since. Nor is
    /// one whose format has become a later release's.
    fn batch_in(&self, transaction: Box<dyn Transaction>) -> Result<TxBatch> {
        let batch = TxBatch::new(transaction, self.clock.as_deref())?;
        batch.tables().moved_to()?.map_or(Ok(batch), |to| Err(StoreError::Moved(to)))
    }
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ledger").field("owner", self.owner()).finish_non_exhaustive()
    }
}

#[cfg(feature = "faults")]
impl Ledger {
    /// A handle on the same ledger as another process would have: with a clock of its own, and
    /// with `commit` asked how each of its writes ends.
    #[must_use]
    pub fn with_faults(
        &self,
        clock: Arc<dyn Clock>,
        commit: impl Fn() -> crate::Commit + Send + Sync + 'static,
    ) -> Self {
        Self { clock: Some(clock), faults: Some(Arc::new(commit)), ..self.clone() }
    }

    /// A second ledger, in memory, with all that this one has now: a backup that was restored.
    pub fn copy_in_memory(&self) -> Result<Self, LedgerError> {
        let database = Sqlite::in_memory(self.owner())?;
        let copy = Self::new(database, self.owner().clone(), self.clock.clone());
        let arriving = copy.begin(Access::Write)?;
        self.begin(Access::Read)?.tables().copy_to(arriving.tables())?;
        Ok(copy.commit(arriving).map(|()| copy)?)
    }
}
