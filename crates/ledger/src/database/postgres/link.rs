//! One transaction, on a connection from the pool.
//!
//! A statement that gives no rows is sent without waiting for its answer, so a write costs a round
//! trip only where it asks something. The database runs statements in the order they were sent.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deadpool_postgres::{Object, PoolError};
use futures::FutureExt;
use futures::future::{BoxFuture, join};
use policy::Timestamp;
use tokio::runtime::Handle;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Error, SimpleQueryMessage, Statement};

use super::codec::{bound, bound_untyped, decoded, untyped};
use super::pool::Pool;
use crate::database::slot::Taken;
use crate::database::transaction::{Transaction, insertion};
use crate::database::value::{FromRow, Row, Value};
use crate::error::{DatabaseErrorKind, Result, StoreError};

/// How long the database may take over one step. It gives up on a lock sooner than this.
const PATIENCE: Duration = Duration::from_secs(10);
/// A migration rewrites whole tables.
const MIGRATION_PATIENCE: Duration = Duration::from_hours(1);
/// A failure that comes this soon leaves the caller time for a second try.
const QUICKLY: Duration = Duration::from_secs(2);
const BATCH_ROWS: usize = 256;
/// The numbers of rows that one statement inserts. They are few, since each is prepared.
const ROWS_AT_ONCE: [usize; 4] = [64, 16, 4, 1];
/// Each keeps a copy of its parameters.
const MOST_UNANSWERED: usize = 16;

/// The session's mark, and whether its server has stopped taking writes since the connection was made.
const LOOK: &str = "SELECT current_setting('bursar.connection', true),
    pg_is_in_recovery() OR current_setting('default_transaction_read_only')::boolean";

/// Behind a pooler a statement has no name, and is planned each time.
enum Query {
    Prepared(Statement),
    Unnamed(String),
}

pub(super) struct Link {
    pool: Pool,
    /// Whether the server's session is known to be this connection's own.
    has_own_session: bool,
    /// Present until the link is dropped.
    client: Option<Arc<Object>>,
    runtime: Handle,
    /// The statements that were sent and whose answers have not been read, the oldest first.
    unanswered: RefCell<Vec<BoxFuture<'static, Result<u64, Error>>>>,
    /// New rows that wait for more of their table, in the order in which the tables were first used.
    unsent: RefCell<Vec<(&'static str, Vec<Row>)>>,
    is_open: Cell<bool>,
    /// Whether an answer never came, so that the connection is of no use to anyone.
    is_lost: Cell<bool>,
    /// How many scans are under way, one inside the other.
    depth: Cell<u32>,
    turn: Option<Taken<()>>,
}

impl Link {
    pub(super) fn begin(pool: &Pool, runtime: &Handle, begin: &str) -> Result<Self> {
        let asked = Instant::now();
        match Self::try_begin(pool, runtime, begin) {
            // A pooled connection may not know that its server has gone, and then none of them
            // does. Nothing has been written yet, so it is safe to begin again.
            Err(fault) if fault.is_unreachable() => {
                pool.close_idle();
                if asked.elapsed() < QUICKLY {
                    Self::try_begin(pool, runtime, begin)
                } else {
                    Err(fault)
                }
            }
            begun => begun,
        }
    }

    fn try_begin(pool: &Pool, runtime: &Handle, begin: &str) -> Result<Self> {
        let client =
            in_time(runtime, PATIENCE, pool.connections.get())?.map_err(|error| match error {
                PoolError::Backend(error)
                    if error.code().is_none() && kind(&error) == DatabaseErrorKind::Refused =>
                {
                    StoreError::Database(DatabaseErrorKind::Handshake, error.into())
                }
                PoolError::Backend(error) => error.into(),
                other => StoreError::Database(DatabaseErrorKind::Unreachable, other.into()),
            })?;
        let mark = pool.mark_of(&client);
        // In a transaction of its own, since a rollback would undo it.
        let marking = match client.statement_cache.size() == 0 && !pool.is_pooled() {
            true => format!(
                "BEGIN; SELECT set_config('bursar.connection', '{mark}', false)
           WHERE coalesce(current_setting('bursar.connection', true), '') = ''; COMMIT;"
            ),
            false => String::new(),
        };
        let mut link = Self {
            pool: pool.clone(),
            has_own_session: false,
            client: Some(Arc::new(client)),
            runtime: runtime.clone(),
            unanswered: RefCell::default(),
            unsent: RefCell::default(),
            is_open: Cell::new(true),
            is_lost: Cell::new(false),
            depth: Cell::new(0),
            turn: None,
        };
        let begun =
            link.ask(PATIENCE, link.client()?.simple_query(&format!("{marking} {begin}; {LOOK}")))?;
        let seen = begun.iter().rev().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => Some((row.try_get(0).ok()?, row.try_get(1).ok()?)),
            _ => None,
        });
        let (session, is_read_only) = seen.ok_or(StoreError::Foreign)?;
        if is_read_only == Some("t") {
            link.is_lost.set(true);
            let why = "the database has stopped taking writes";
            return Err(StoreError::Database(DatabaseErrorKind::Unreachable, why.into()));
        }
        if session != Some(&mark) {
            pool.note_pooler();
        }
        link.has_own_session = !pool.is_pooled();
        Ok(link)
    }

    /// Keeps this process's turn until the transaction ends.
    pub(super) fn holding(mut self, turn: Taken<()>) -> Self {
        self.turn = Some(turn);
        self
    }

    /// Runs statements that have no parameters.
    fn run(&self, statements: &str) -> Result<()> {
        self.ask(PATIENCE, self.client()?.batch_execute(statements))
    }

    pub(super) fn run_at_length(&self, migration: &str) -> Result<()> {
        self.ask(MIGRATION_PATIENCE, self.client()?.batch_execute(migration))
    }

    fn client(&self) -> Result<&Arc<Object>> {
        self.client.as_ref().filter(|_| !self.is_lost.get()).ok_or_else(silence)
    }

    fn send_rows(&self) -> Result<()> {
        for (table, rows) in self.unsent.take() {
            let (columns, mut rest) = (rows.first().map_or(0, Vec::len), &rows[..]);
            while let Some(count) = ROWS_AT_ONCE.into_iter().find(|count| *count <= rest.len()) {
                self.execute(&insertion(table, columns, count), &rest[..count].concat())?;
                rest = &rest[count..];
            }
        }
        Ok(())
    }

    /// First sends the new rows, if `sql` could be about them.
    fn prepare(&self, sql: &str) -> Result<Query> {
        if self.unsent.borrow().iter().any(|(table, _)| sql.contains(table)) {
            self.send_rows()?;
        }
        let sql = sql.replace('?', "$");
        if !self.has_own_session {
            return Ok(Query::Unnamed(sql));
        }
        let mut preparing = pin!(self.client()?.prepare_cached(&sql));
        Ok(Query::Prepared(match preparing.as_mut().now_or_never() {
            Some(cached) => cached?,
            None => self.ask(PATIENCE, preparing)?,
        }))
    }

    /// Also reads the answers that are outstanding. The first failure is the cause of the rest.
    fn ask<T>(
        &self,
        patience: Duration,
        question: impl Future<Output = Result<T, Error>>,
    ) -> Result<T> {
        let earlier = async {
            for statement in self.unanswered.take() {
                statement.await?;
            }
            Ok(())
        };
        self.is_lost.set(true);
        let (earlier, answer) = in_time(&self.runtime, patience, join(earlier, question))?;
        let answer = earlier.and(answer);
        if answer.as_ref().is_err_and(|it| it.code() == Some(&SqlState::INVALID_SQL_STATEMENT_NAME))
        {
            self.pool.note_pooler();
        }
        self.is_lost
            .set(answer.as_ref().is_err_and(|it| kind(it) == DatabaseErrorKind::Unreachable));
        Ok(answer?)
    }
}

impl Transaction for Link {
    fn execute(&self, sql: &str, params: &[Value]) -> Result<()> {
        if self.unanswered.borrow().len() >= MOST_UNANSWERED {
            self.ask(PATIENCE, async { Ok(()) })?;
        }
        let (statement, client) = (self.prepare(sql)?, Arc::clone(self.client()?));
        let params = Vec::from_iter(params.iter().map(Value::to_owned));
        let mut running = async move {
            match statement {
                Query::Prepared(statement) => client.execute(&statement, &bound(&params)).await,
                Query::Unnamed(sql) => {
                    client.execute_typed(&sql, &bound_untyped(&untyped(&params))).await
                }
            }
        }
        .boxed();
        // The first poll sends it.
        match running.as_mut().now_or_never() {
            Some(ended) => drop(ended?),
            None => self.unanswered.borrow_mut().push(running),
        }
        Ok(())
    }

    fn insert(&self, table: &'static str, row: &[Value]) -> Result<()> {
        let mut unsent = self.unsent.borrow_mut();
        let place = unsent.iter().position(|it| it.0 == table).unwrap_or_else(|| {
            unsent.push((table, Vec::new()));
            unsent.len() - 1
        });
        unsent[place].1.push(row.iter().map(Value::to_owned).collect());
        let is_full = unsent[place].1.len() == ROWS_AT_ONCE[0];
        drop(unsent);
        if is_full { self.send_rows() } else { Ok(()) }
    }

    fn wait(&self) -> Result<()> {
        self.client()?;
        self.send_rows()?;
        self.ask(PATIENCE, async { Ok(()) })
    }

    fn query(&self, sql: &str, params: &[Value]) -> Result<Vec<Row>> {
        let rows = match (self.prepare(sql)?, self.client()?) {
            (Query::Prepared(statement), client) => {
                self.ask(PATIENCE, client.query(&statement, &bound(params)))
            }
            (Query::Unnamed(sql), client) => {
                self.ask(PATIENCE, client.query_typed(&sql, &bound_untyped(&untyped(params))))
            }
        }?;
        Ok(rows.iter().map(decoded).collect::<Result<_, _>>()?)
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
            let rows = self.ask(PATIENCE, self.client()?.query_typed(&fetch, &[]))?;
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

    fn commit(self: Box<Self>) -> Result<()> {
        self.wait()?;
        // Whatever goes wrong here, the commit may have been made and only its answer lost.
        self.run("COMMIT").map_err(|fault| StoreError::Unconfirmed(fault.into()))?;
        self.is_open.set(false);
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.unanswered.take();
        if self.is_open.get() && self.run("ROLLBACK").is_err() {
            // Closing the connection ends its transaction.
            drop(self.client.take().and_then(Arc::into_inner).map(Object::take));
        }
    }
}

fn in_time<T>(runtime: &Handle, patience: Duration, work: impl Future<Output = T>) -> Result<T> {
    runtime.block_on(async { tokio::time::timeout(patience, work).await }).map_err(|_| silence())
}

fn silence() -> StoreError {
    StoreError::Database(
        DatabaseErrorKind::Unreachable,
        "the database did not answer in time".into(),
    )
}

fn kind(error: &Error) -> DatabaseErrorKind {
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
        SqlState::INSUFFICIENT_PRIVILEGE => DatabaseErrorKind::ReadOnly,
        // A connection is made only to a primary, so this one has been demoted since.
        SqlState::READ_ONLY_SQL_TRANSACTION => DatabaseErrorKind::Unreachable,
        SqlState::INVALID_SQL_STATEMENT_NAME => DatabaseErrorKind::Undone,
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

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        match error.code() {
            Some(&SqlState::DUPLICATE_TABLE) => Self::Foreign,
            _ => Self::Database(kind(&error), error.into()),
        }
    }
}
