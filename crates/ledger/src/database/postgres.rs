//! A PostgreSQL database that several servers share.
//!
//! Writers take turns on the lock of the `ledger` table's only row, as they do on SQLite's file, so
//! the rules need to know of no isolation level.

mod codec;
mod link;
mod pool;
mod target;

use std::sync::Arc;

use tokio::runtime::{Builder, Handle, Runtime};

use self::link::Link;
use self::pool::Pool;
pub use self::target::PostgresUrl;
use super::schema::{FORMAT, claim, is_current, migrate};
use super::slot::Slot;
use super::transaction::{Access, Database, Transaction};
use super::value::{FromRow, Params};
use crate::Owner;
use crate::error::{DatabaseErrorKind, Result, StoreError};

const MIGRATIONS: [&str; FORMAT as usize] = [
    include_str!("../migrations/postgres/001_sessions.sql"),
    include_str!("../migrations/postgres/002_compact.sql"),
];

const READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/// A server that freezes with the lock is cut off, so that the others can go on. A database that
/// would answer before a commit is on its own disk and its standby's is told not to, and a stricter setting stays.
const WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL lock_timeout = '8s';
    SET LOCAL idle_in_transaction_session_timeout = '7s';
    SELECT set_config('synchronous_commit', 'on', true)
      WHERE current_setting('synchronous_commit') NOT IN ('on', 'remote_apply');";
/// Each statement of a write finds its rows by an index. Planning one takes longer than running it,
/// and a plan that was made for an empty table must still serve when the table has grown.
const LOCK_LEDGER: &str = "SET LOCAL plan_cache_mode = force_generic_plan;
    SET LOCAL enable_seqscan = off;
    SET LOCAL jit = off;
    SELECT FROM ledger FOR UPDATE";
/// There is no row to lock yet. The number is "BRSR".
const LOCK_FORMAT: &str = "SELECT pg_advisory_xact_lock(1112691538)";

pub(crate) struct Postgres {
    pool: Pool,
    /// Writers queue here, so that they do not take every connection to wait in the database.
    writing: Arc<Slot<()>>,
    /// Likewise for [`Access::Browse`].
    browsing: Arc<Slot<()>>,
    executor: Executor,
}

/// The thread that serves the connections' sockets, whatever runtime the caller has.
struct Executor {
    handle: Handle,
    runtime: Option<Runtime>,
}

impl Postgres {
    /// Connects, and creates the tables or brings their format up to date.
    pub(crate) fn open(url: &PostgresUrl, owner: &Owner) -> Result<Self> {
        let database = Self::new(url)?;
        let mut link = database.link(READ)?;
        if !is_current(format_of(&link)?)? {
            drop(link);
            link = database.link(&format!("{WRITE} {LOCK_FORMAT}"))?;
            // Another server may have migrated while this one waited for the lock.
            let format = format_of(&link)?;
            let migrated = migrate(&link, format, MIGRATIONS, |migration| {
                link.run_at_length(migration)?;
                link.execute("UPDATE bursar_format SET format = ?1", &[FORMAT].values())
            });
            migrated.map_err(|fault| match fault {
                StoreError::Database(DatabaseErrorKind::ReadOnly, _) if format > 0 => {
                    StoreError::Unmigrated
                }
                fault => fault,
            })?;
        }
        claim(&link, owner)?;
        Box::new(link).commit()?;
        Ok(database)
    }

    /// Whose ledger the database has, if it has one. Nothing is written.
    pub(crate) fn owner_at(url: &PostgresUrl) -> Result<Option<Owner>> {
        let database = Self::new(url)?;
        let link = database.link(READ)?;
        let format = format_of(&link)?;
        if !is_current(format)? && format == 0 {
            return Ok(None);
        }
        let row = link.query("SELECT network, wallet FROM ledger", &[])?.pop();
        let (network, wallet): (String, String) =
            FromRow::from_row(row.ok_or(StoreError::Foreign)?)?;
        Ok(Some(Owner::new(network, wallet.parse().map_err(|_| StoreError::Foreign)?)))
    }

    fn new(url: &PostgresUrl) -> Result<Self> {
        let pool = Pool::new(url)?;
        let mut builder = Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).thread_name("ledger").enable_all().build();
        let runtime = runtime
            .map_err(|error| StoreError::Database(DatabaseErrorKind::Refused, error.into()))?;
        let executor = Executor { handle: runtime.handle().clone(), runtime: Some(runtime) };
        Ok(Self { pool, writing: Slot::new(()), browsing: Slot::new(()), executor })
    }

    fn link(&self, begin: &str) -> Result<Link> {
        Link::begin(&self.pool, &self.executor.handle, begin)
    }
}

impl Database for Postgres {
    fn begin(&self, access: Access) -> Result<Box<dyn Transaction>> {
        let (queue, begin) = match access {
            Access::Read => return Ok(Box::new(self.link(READ)?)),
            Access::Browse => (&self.browsing, READ.to_owned()),
            Access::Write => (&self.writing, format!("{WRITE} {LOCK_LEDGER}")),
            Access::WriteIfFree => (&self.writing, format!("{WRITE} {LOCK_LEDGER} NOWAIT")),
        };
        // Behind a database that hangs, each in the queue would wait all over again.
        let turn = queue.take(if access == Access::Browse { Access::Write } else { access })?;
        Ok(Box::new(self.link(&begin)?.holding(turn)))
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        // The last handle on a ledger may be dropped in async code, which must not block.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn format_of(link: &Link) -> Result<u32> {
    // Not `to_regclass`, whose cache may miss a table that was made while a lock was awaited.
    let sql = "SELECT 1 FROM pg_tables
        WHERE schemaname = current_schema() AND tablename = 'bursar_format'";
    if link.query(sql, &[])?.is_empty() {
        return Ok(0);
    }
    u32::from_row(
        link.query("SELECT format FROM bursar_format", &[])?.pop().ok_or(StoreError::Foreign)?,
    )
}
