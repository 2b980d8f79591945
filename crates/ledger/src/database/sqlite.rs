//! A SQLite file that other processes share.

mod line;

use std::fs;
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, params_from_iter};

use self::line::{Line, Turn};
use super::{Access, Database, FORMAT, FromRow, Row, Transaction, Value, claim, missing};
use crate::Owner;
use crate::error::{DatabaseErrorKind, Result, StoreError};

const MIGRATIONS: [&str; FORMAT as usize] = [
    include_str!("../migrations/sqlite/001_sessions.sql"),
    include_str!("../migrations/sqlite/002_totals.sql"),
];

/// "BRSR", in the file's header.
const APPLICATION_ID: u32 = 0x4252_5352;

/// Every write reaches the disk itself. `fullfsync` is what that takes on macOS.
const DURABLE: &str = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON";

/// More than the ledger has, so that each is compiled once.
const STATEMENTS: usize = 128;

pub(crate) struct Sqlite {
    writing: Line,
    /// A ledger in memory cannot have more than the one connection.
    readers: Option<Readers>,
}

/// These see only what is on disk, and never wait for a writer.
struct Readers {
    reading: Line,
    browsing: Line,
}

impl Sqlite {
    pub(crate) fn open(path: &Path, owner: &Owner) -> Result<Self> {
        let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI;
        let mut connection = Connection::open_with_flags(path, flags)?;
        connection.busy_handler(Some(wait_for_lock))?;
        // Before anything is written, so that a file that is not ours to change stays untouched.
        if let Err(refusal) = format_of(&connection).and_then(|format| missing(&MIGRATIONS, format))
        {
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
        let writing = prepared(connection, Line::for_writers, owner)?;
        let reader = || -> Result<Line> {
            let mut connection =
                Connection::open_with_flags(path, flags - OpenFlags::SQLITE_OPEN_CREATE)?;
            connection.busy_handler(Some(wait_for_lock))?;
            // The last connection to close folds the log into the file, and may be this one.
            connection.execute_batch(DURABLE)?;
            connection.set_prepared_statement_cache_capacity(STATEMENTS);
            Ok(Line::new(connection))
        };
        Ok(Self { writing, readers: Some(Readers { reading: reader()?, browsing: reader()? }) })
    }

    pub(crate) fn in_memory(owner: &Owner) -> Result<Self> {
        let writing = prepared(Connection::open_in_memory()?, Line::new, owner)?;
        Ok(Self { writing, readers: None })
    }
}

/// The line that `make` makes of `connection`, once the ledger there is up to date and `owner`'s.
fn prepared(connection: Connection, make: fn(Connection) -> Line, owner: &Owner) -> Result<Line> {
    connection.set_prepared_statement_cache_capacity(STATEMENTS);
    connection.pragma_update(None, "foreign_keys", true)?;
    let access = if format_of(&connection)? == FORMAT { Access::Read } else { Access::Write };
    let line = make(connection);

    let turn = line.begin(access)?;
    let connection = turn.connection();
    // Another process may have migrated while this one waited for the lock.
    for migration in missing(&MIGRATIONS, format_of(connection)?)? {
        connection.execute_batch(migration)?;
        connection.pragma_update(None, "application_id", APPLICATION_ID)?;
        connection.pragma_update(None, "user_version", FORMAT)?;
    }
    claim(&turn, owner)?;
    turn.keep()?;
    Ok(line)
}

impl Database for Sqlite {
    fn begin(&self, access: Access) -> Result<Box<dyn Transaction + '_>> {
        let line = match (&self.readers, access) {
            (Some(readers), Access::Read) => &readers.reading,
            (Some(readers), Access::Browse) => &readers.browsing,
            (None, _) | (_, Access::Write) => &self.writing,
        };
        Ok(Box::new(line.begin(access)?))
    }

    fn is_in_memory(&self) -> bool {
        self.readers.is_none()
    }
}

impl Transaction for Turn<'_> {
    fn execute(&self, sql: &str, params: &[Value]) -> Result<u64> {
        Ok(self.connection().prepare_cached(sql)?.execute(params_from_iter(params))? as u64)
    }

    fn scan(
        &self,
        sql: &str,
        params: &[Value],
        visit: &mut dyn FnMut(Row) -> Result<bool>,
    ) -> Result<()> {
        let mut statement = self.connection().prepare_cached(sql)?;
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
        self.keep()
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(assign)
    }
}

fn value(row: &rusqlite::Row, at: usize) -> Result<Value<'static>> {
    Ok(match row.get_ref(at)? {
        ValueRef::Null => Value::Null,
        ValueRef::Text(_) => Value::Text(row.get::<_, String>(at)?.into()),
        ValueRef::Blob(bytes) => Value::Bytes(bytes.to_vec().into()),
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
