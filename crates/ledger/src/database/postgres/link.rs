//! One transaction, on a connection from the pool.

use std::cell::Cell;
use std::sync::MutexGuard;
use std::time::{Duration, Instant};

use deadpool_postgres::{Object, Pool, PoolError};
use policy::Timestamp;
use tokio::runtime::Handle;
use tokio_postgres::error::SqlState;

use super::codec::{bound, decoded};
use crate::database::{FromRow, Row, Transaction, Value};
use crate::error::{DatabaseErrorKind, Result, StoreError};

/// How long the database may take over one step. It gives up on a lock sooner than this.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
/// A failure that comes this soon leaves the caller time for a second try.
const QUICKLY: Duration = Duration::from_secs(2);
const BATCH_ROWS: usize = 256;

pub(super) struct Link<'a> {
    /// Present until the link is dropped.
    client: Option<Object>,
    runtime: &'a Handle,
    is_open: Cell<bool>,
    /// Whether an answer is outstanding, so that the connection is of no use to anyone.
    is_lost: Cell<bool>,
    /// How many scans are under way, one inside the other.
    depth: Cell<u32>,
    turn: Option<MutexGuard<'a, ()>>,
}

impl<'a> Link<'a> {
    pub(super) fn begin(pool: &Pool, runtime: &'a Handle, begin: &str) -> Result<Self> {
        let asked = Instant::now();
        match Self::try_begin(pool, runtime, begin) {
            // A pooled connection may not know that its server has gone, and then none of them
            // does. Nothing has been written yet, so it is safe to begin again.
            Err(fault) if fault.is_unreachable() => {
                pool.retain(|_, _| false);
                if asked.elapsed() < QUICKLY {
                    Self::try_begin(pool, runtime, begin)
                } else {
                    Err(fault)
                }
            }
            begun => begun,
        }
    }

    fn try_begin(pool: &Pool, runtime: &'a Handle, begin: &str) -> Result<Self> {
        let client = in_time(runtime, pool.get())?.map_err(|error| match error {
            PoolError::Backend(error)
                if error.code().is_none() && kind(&error) == DatabaseErrorKind::Refused =>
            {
                StoreError::Database(DatabaseErrorKind::Handshake, error.into())
            }
            PoolError::Backend(error) => error.into(),
            other => StoreError::Database(DatabaseErrorKind::Unreachable, other.into()),
        })?;
        let link = Self {
            client: Some(client),
            runtime,
            is_open: Cell::new(true),
            is_lost: Cell::new(false),
            depth: Cell::new(0),
            turn: None,
        };
        link.run(begin).map(|()| link)
    }

    /// Keeps this process's turn until the transaction ends.
    pub(super) fn holding(mut self, turn: MutexGuard<'a, ()>) -> Self {
        self.turn = Some(turn);
        self
    }

    /// Runs statements that have no parameters.
    pub(super) fn run(&self, statements: &str) -> Result<()> {
        self.ask(async |client| client.batch_execute(statements).await)
    }

    fn ask<T>(
        &self,
        question: impl AsyncFnOnce(&Object) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T> {
        let client = self.client.as_ref().filter(|_| !self.is_lost.replace(true));
        let answer = in_time(self.runtime, question(client.ok_or_else(silence)?))?;
        self.is_lost
            .set(answer.as_ref().is_err_and(|it| kind(it) == DatabaseErrorKind::Unreachable));
        Ok(answer?)
    }
}

impl Transaction for Link<'_> {
    fn execute(&self, sql: &str, params: &[Value]) -> Result<u64> {
        self.ask(async |client| {
            let statement = client.prepare_cached(&sql.replace('?', "$")).await?;
            client.execute(&statement, &bound(params)).await
        })
    }

    fn query(&self, sql: &str, params: &[Value]) -> Result<Vec<Row>> {
        self.ask(async |client| {
            let statement = client.prepare_cached(&sql.replace('?', "$")).await?;
            client.query(&statement, &bound(params)).await?.iter().map(decoded).collect()
        })
    }

    fn scan(
        &self,
        sql: &str,
        params: &[Value],
        visit: &mut dyn FnMut(Row) -> Result<bool>,
    ) -> Result<()> {
        // Most scans find a few rows, and a cursor costs three round trips and a new plan.
        let head =
            self.query(&format!("SELECT * FROM ({sql}) AS head LIMIT {BATCH_ROWS}"), params)?;
        if head.len() < BATCH_ROWS {
            for row in head {
                if !visit(row)? {
                    break;
                }
            }
            return Ok(());
        }
        let cursor = format!("scan_{}", self.depth.replace(self.depth.get() + 1));
        self.execute(&format!("DECLARE {cursor} NO SCROLL CURSOR FOR {sql}"), params)?;
        let fetch = format!("FETCH {BATCH_ROWS} FROM {cursor}");
        'batches: loop {
            let rows = self.ask(async |client| client.query_typed(&fetch, &[]).await)?;
            for row in &rows {
                if !visit(decoded(row)?)? {
                    break 'batches;
                }
            }
            if rows.len() < BATCH_ROWS {
                break;
            }
        }
        self.depth.set(self.depth.get() - 1);
        self.run(&format!("CLOSE {cursor}"))
    }

    fn format_and_move(&self) -> Result<(u32, Option<String>)> {
        let sql = "SELECT format, moved_to FROM bursar_format, ledger";
        FromRow::from_row(self.query(sql, &[])?.pop().ok_or(StoreError::Foreign)?)
    }

    fn now(&self) -> Result<Timestamp> {
        let sql = "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint";
        Timestamp::from_row(self.query(sql, &[])?.pop().unwrap_or_default())
    }

    /// Whatever goes wrong here, the commit may have been made and only its answer lost.
    fn commit(self: Box<Self>) -> Result<()> {
        self.run("COMMIT").map_err(|fault| StoreError::Unconfirmed(fault.into()))?;
        self.is_open.set(false);
        Ok(())
    }
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        if self.is_open.get() && self.run("ROLLBACK").is_err() {
            // Closing the connection ends its transaction.
            drop(self.client.take().map(Object::take));
        }
    }
}

fn in_time<T>(runtime: &Handle, work: impl Future<Output = T>) -> Result<T> {
    runtime.block_on(async { tokio::time::timeout(PATIENCE, work).await }).map_err(|_| silence())
}

fn silence() -> StoreError {
    StoreError::Database(
        DatabaseErrorKind::Unreachable,
        "the database did not answer in time".into(),
    )
}

fn kind(error: &tokio_postgres::Error) -> DatabaseErrorKind {
    let Some(state) = error.code() else {
        let io =
            std::error::Error::source(error).and_then(|it| it.downcast_ref::<std::io::Error>());
        let is_tls = io.and_then(|it| it.get_ref()).is_some_and(|it| it.is::<rustls::Error>());
        return match io {
            _ if is_tls => DatabaseErrorKind::Untrusted,
            None if !error.is_closed() => DatabaseErrorKind::Refused,
            _ => DatabaseErrorKind::Unreachable,
        };
    };
    match *state {
        SqlState::DISK_FULL => DatabaseErrorKind::Full,
        SqlState::READ_ONLY_SQL_TRANSACTION | SqlState::INSUFFICIENT_PRIVILEGE => {
            DatabaseErrorKind::ReadOnly
        }
        SqlState::LOCK_NOT_AVAILABLE | SqlState::T_R_DEADLOCK_DETECTED => DatabaseErrorKind::Locked,
        SqlState::INVALID_CATALOG_NAME | SqlState::INVALID_SCHEMA_NAME => DatabaseErrorKind::Absent,
        SqlState::INVALID_PASSWORD | SqlState::INVALID_AUTHORIZATION_SPECIFICATION => {
            DatabaseErrorKind::Login
        }
        SqlState::DATA_CORRUPTED | SqlState::UNDEFINED_TABLE => DatabaseErrorKind::Damaged,
        SqlState::IO_ERROR => DatabaseErrorKind::Disk,
        SqlState::TOO_MANY_CONNECTIONS | SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT => {
            DatabaseErrorKind::Unreachable
        }
        // The classes of failed connections, and of servers that are starting or stopping.
        _ if matches!(state.code().get(..2), Some("08" | "57")) => DatabaseErrorKind::Unreachable,
        _ => DatabaseErrorKind::Refused,
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.code() {
            Some(&SqlState::DUPLICATE_TABLE) => Self::Foreign,
            _ => Self::Database(kind(&error), error.into()),
        }
    }
}
