//! A SQLite file that other processes share.

mod compression;

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, params_from_iter};
use sha2::{Digest, Sha256};

use super::schema::{FORMAT, claim, is_current, migrate};
use super::slot::{Slot, Taken};
use super::transaction::{Access, Database, Transaction};
use super::value::{FromRow, Row, Value};
use crate::Owner;
use crate::error::{DatabaseErrorKind, Result, StoreError};

const MIGRATIONS: [&str; FORMAT as usize] = [
    include_str!("../migrations/sqlite/001_sessions.sql"),
    include_str!("../migrations/sqlite/002_compact.sql"),
];

/// "BRSR", in the file's header.
const APPLICATION_ID: u32 = 0x4252_5352;

/// Every write reaches the disk itself. `fullfsync` is what that takes on macOS.
const DURABLE: &str = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON";

/// More than the ledger has, so that each is compiled once.
const STATEMENTS: usize = 128;

/// In KiB. It holds the inner pages of every index of a million payments.
const WRITERS_CACHE: i64 = 16 * 1024;

pub(crate) struct Sqlite {
    writing: Arc<Slot<Connection>>,
    /// A ledger in memory cannot have more than the one connection.
    readers: Option<Readers>,
}

/// These see only what is on disk, and never wait for a writer.
struct Readers {
    reading: Arc<Slot<Connection>>,
    browsing: Arc<Slot<Connection>>,
}

struct SqliteTransaction(Taken<Connection>);

impl Sqlite {
    pub(crate) fn open(path: &Path, owner: &Owner) -> Result<Self> {
        let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI;
        let mut connection = Connection::open_with_flags(path, flags)?;
        connection.busy_handler(Some(wait_for_lock))?;
        // Before anything is written, so that a file that is not ours to change stays untouched.
        if let Err(refusal) = format_of(&connection).and_then(is_current) {
            // Closing would fold a log that its owner left behind into the file.
            let log = connection.path().and_then(|path| fs::metadata(format!("{path}-wal")).ok());
            let has_log = log.is_some_and(|log| log.len() > 0);
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
            return Err(refusal);
        }

        // Switching to WAL takes a lock for which SQLite does not call the busy handler.
        let mut waits = 0;
        while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || !wait_for_lock(waits) {
                return Err(error.into());
            }
            waits += 1;
        }
        connection.execute_batch(DURABLE)?;
        connection.pragma_update(None, "cache_size", -WRITERS_CACHE)?;
        let writing = prepared(connection, owner)?;
        let reader = || -> Result<_> {
            let mut connection =
                Connection::open_with_flags(path, flags - OpenFlags::SQLITE_OPEN_CREATE)?;
            connection.busy_handler(Some(wait_for_lock))?;
            // The last connection to close folds the log into the file, and may be this one.
            connection.execute_batch(DURABLE)?;
            connection.set_prepared_statement_cache_capacity(STATEMENTS);
            Ok(Slot::new(connection))
        };
        Ok(Self { writing, readers: Some(Readers { reading: reader()?, browsing: reader()? }) })
    }

    pub(crate) fn in_memory(owner: &Owner) -> Result<Self> {
        Ok(Self { writing: prepared(Connection::open_in_memory()?, owner)?, readers: None })
    }
}

/// Brings the ledger up to date, and makes sure that it is `owner`'s.
fn prepared(connection: Connection, owner: &Owner) -> Result<Arc<Slot<Connection>>> {
    connection.set_prepared_statement_cache_capacity(STATEMENTS);
    let needs_migration = !is_current(format_of(&connection)?)?;
    // A migration replaces tables that others refer to.
    connection.pragma_update(None, "foreign_keys", false)?;
    connection.create_scalar_function("sha256", 1, FunctionFlags::default(), |call| {
        Ok(hex::encode(Sha256::digest(call.get::<String>(0)?)))
    })?;
    connection.create_scalar_function("compress", 1, FunctionFlags::default(), |call| {
        Ok(compression::compress(&call.get::<Vec<u8>>(0)?))
    })?;
    let slot = Slot::new(connection);

    let access = if needs_migration { Access::Write } else { Access::Read };
    let transaction = SqliteTransaction::begin(&slot, access)?;
    let connection = transaction.0.get()?;
    // Another process may have migrated while this one waited for the lock.
    migrate(&transaction, format_of(connection)?, MIGRATIONS, |migration| {
        connection.execute_batch(migration)?;
        connection.pragma_update(None, "application_id", APPLICATION_ID)?;
        Ok(connection.pragma_update(None, "user_version", FORMAT)?)
    })?;
    claim(&transaction, owner)?;
    Box::new(transaction).commit()?;
    slot.take(access)?.get()?.pragma_update(None, "foreign_keys", true)?;
    Ok(slot)
}

impl Database for Sqlite {
    fn begin(&self, access: Access) -> Result<Box<dyn Transaction>> {
        let slot = match (&self.readers, access) {
            (Some(readers), Access::Read) => &readers.reading,
            (Some(readers), Access::Browse) => &readers.browsing,
            _ => &self.writing,
        };
        Ok(Box::new(SqliteTransaction::begin(slot, access)?))
    }

    /// The writer's connection comes first: each commit empties the others' caches.
    fn read_at_once(&self) -> Option<Box<dyn Transaction>> {
        let reader = || self.readers.as_ref()?.reading.take_if_free();
        let connection = self.writing.take_if_free().or_else(reader)?;
        Some(Box::new(SqliteTransaction::start(connection, "BEGIN", |_| false).ok()?))
    }

    fn is_in_memory(&self) -> bool {
        self.readers.is_none()
    }
}

impl SqliteTransaction {
    fn begin(slot: &Arc<Slot<Connection>>, access: Access) -> Result<Self> {
        let (begin, wait): (_, fn(i32) -> bool) = match access {
            Access::Read | Access::Browse => ("BEGIN", wait_for_lock),
            Access::Write => ("BEGIN IMMEDIATE", wait_for_lock),
            Access::WriteIfFree => ("BEGIN IMMEDIATE", |_| false),
        };
        Self::start(slot.take(access)?, begin, wait)
    }

    fn start(connection: Taken<Connection>, begin: &str, wait: fn(i32) -> bool) -> Result<Self> {
        let mut transaction = Self(connection);
        transaction.0.get_mut()?.busy_handler(Some(wait))?;
        transaction.execute(begin, &[]).map(|()| transaction)
    }
}

impl Drop for SqliteTransaction {
    fn drop(&mut self) {
        if self.0.get().is_ok_and(|connection| !connection.is_autocommit()) {
            // If even this fails, the next transaction cannot begin, and says why.
            self.execute("ROLLBACK", &[]).ok();
        }
    }
}

impl Transaction for SqliteTransaction {
    fn execute(&self, sql: &str, params: &[Value]) -> Result<()> {
        self.0.get()?.prepare_cached(sql)?.execute(params_from_iter(params))?;
        Ok(())
    }

    fn scan(
        &self,
        sql: &str,
        params: &[Value],
        visit: &mut dyn FnMut(Row) -> Result<bool>,
    ) -> Result<()> {
        let mut statement = self.0.get()?.prepare_cached(sql)?;
        let columns = 0..statement.column_count();
        let mut rows = statement.query(params_from_iter(params))?;
        while let Some(row) = rows.next()?
            && visit(columns.clone().map(|at| value(row, at)).collect::<Result<_>>()?)?
        {}
        Ok(())
    }

    fn format_and_move(&self) -> Result<(u32, Option<String>)> {
        let ask = |sql| self.query(sql, &[])?.pop().ok_or(StoreError::Foreign);
        FromRow::from_row(
            [ask("PRAGMA user_version")?, ask("SELECT moved_to FROM ledger")?].concat(),
        )
    }

    fn commit(self: Box<Self>) -> Result<()> {
        self.0.get()?.prepare_cached("COMMIT")?.execute([]).map(drop).map_err(commit_fault)
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
            Self::Record(json) => return compression::compress(json.as_bytes()).to_sql(assign),
            Self::Signed(bytes) => return compression::compress(bytes).to_sql(assign),
        };
        value.to_sql(assign)
    }
}

fn value(row: &rusqlite::Row, at: usize) -> Result<Value<'static>> {
    Ok(match row.get_ref(at)? {
        ValueRef::Null => Value::Null,
        ValueRef::Text(_) => Value::Text(row.get::<_, String>(at)?.into()),
        ValueRef::Blob(bytes) => match row.as_ref().column_name(at)? {
            // A damaged record reads as one that is no JSON, so that `audit verify` can name it.
            "record" => {
                let text = compression::decompress(bytes).and_then(|it| String::from_utf8(it).ok());
                Value::Text(text.unwrap_or_default().into())
            }
            "signed" => {
                let damaged = || StoreError::Inconsistent("a transaction is damaged".to_owned());
                Value::Signed(compression::decompress(bytes).ok_or_else(damaged)?.into())
            }
            _ => Value::Bytes(bytes.to_vec().into()),
        },
        _ => Value::Integer(row.get(at)?),
    })
}

/// Asks often, for about eight seconds. SQLite's own handler backs off to 100 ms, and then a busy
/// process starves the others.
fn wait_for_lock(waits: i32) -> bool {
    std::thread::sleep(Duration::from_millis(1));
    waits < 7000
}

fn format_of(connection: &Connection) -> Result<u32> {
    let (application, format, tables): (u32, u32, u32) = connection.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    if application != APPLICATION_ID && (application, format, tables) != (0, 0, 0) {
        return Err(StoreError::Foreign);
    }
    Ok(format)
}

/// A commit that failed for lack of room or of rights certainly kept nothing.
pub(crate) fn commit_fault(error: rusqlite::Error) -> StoreError {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::ReadOnly) => error.into(),
        _ => StoreError::Unconfirmed(error.into()),
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        let kind = match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => DatabaseErrorKind::Full,
            Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => DatabaseErrorKind::ReadOnly,
            Some(ErrorCode::CannotOpen) => DatabaseErrorKind::Unopened,
            Some(ErrorCode::DatabaseBusy) => DatabaseErrorKind::Locked,
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                DatabaseErrorKind::Damaged
            }
            Some(ErrorCode::SystemIoFailure) => DatabaseErrorKind::Disk,
            _ => DatabaseErrorKind::Refused,
        };
        Self::Database(kind, error.into())
    }
}
