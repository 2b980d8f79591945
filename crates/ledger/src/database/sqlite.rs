//! A SQLite file that other processes share.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, params_from_iter};

use super::{Access, Database, FORMAT, Row, Transaction, Value, claim, missing};
use crate::Owner;
use crate::error::{Fault, Result, Trouble};

const MIGRATIONS: [&str; FORMAT as usize] = [include_str!("../migrations/sqlite/001_sessions.sql")];

/// "BRSR", in the file's header.
const APPLICATION_ID: u32 = 0x4252_5352;

pub(crate) struct Sqlite {
    connection: Mutex<Connection>,
    /// For [`Access::Browse`]. A ledger in memory cannot have a second connection.
    browsing: Option<Mutex<Connection>>,
    is_in_memory: bool,
}

struct Open<'a>(MutexGuard<'a, Connection>);

impl Sqlite {
    pub(crate) fn open(path: &Path, owner: &Owner) -> Result<Self> {
        let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI;
        let mut connection = Connection::open_with_flags(path, flags)?;
        connection.busy_handler(Some(wait_for_lock))?;
        // Before anything is written, so that a file that is not ours to change stays untouched.
        missing(&MIGRATIONS, format_of(&connection)?)?;

        // Switching to WAL takes a lock for which SQLite does not call the busy handler.
        let mut waits = 0;
        while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || !wait_for_lock(waits) {
                return Err(error.into());
            }
            waits += 1;
        }
        // Every commit reaches the disk itself. `fullfsync` is what that takes on macOS.
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
        let database = Self::prepared(connection, owner)?;
        let mut browsing =
            Connection::open_with_flags(path, flags - OpenFlags::SQLITE_OPEN_CREATE)?;
        browsing.busy_handler(Some(wait_for_lock))?;
        Ok(Self { browsing: Some(Mutex::new(browsing)), ..database })
    }

    pub(crate) fn in_memory(owner: &Owner) -> Result<Self> {
        Self::prepared(Connection::open_in_memory()?, owner)
    }

    fn prepared(connection: Connection, owner: &Owner) -> Result<Self> {
        connection.set_prepared_statement_cache_capacity(96);
        connection.pragma_update(None, "foreign_keys", true)?;
        let access = if format_of(&connection)? == FORMAT { Access::Read } else { Access::Write };
        let is_in_memory = connection.path() == Some("");
        let database = Self { connection: Mutex::new(connection), browsing: None, is_in_memory };

        let open = database.start(access)?;
        // Another process may have migrated while this one waited for the lock.
        for migration in missing(&MIGRATIONS, format_of(&open.0)?)? {
            open.0.execute_batch(migration)?;
            open.0.pragma_update(None, "application_id", APPLICATION_ID)?;
            open.0.pragma_update(None, "user_version", FORMAT)?;
        }
        claim(&open, owner)?;
        Box::new(open).commit()?;
        Ok(database)
    }

    fn start(&self, access: Access) -> Result<Open<'_>> {
        let apart = self.browsing.as_ref().filter(|_| access == Access::Browse);
        let connection = apart.unwrap_or(&self.connection);
        // A panic rolls its transaction back as it unwinds, so the connection is still sound.
        let open = Open(connection.lock().unwrap_or_else(PoisonError::into_inner));
        open.execute(if access == Access::Write { "BEGIN IMMEDIATE" } else { "BEGIN" }, &[])?;
        Ok(open)
    }
}

impl Database for Sqlite {
    fn begin(&self, access: Access) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(self.start(access)?))
    }

    fn is_in_memory(&self) -> bool {
        self.is_in_memory
    }
}

impl Transaction for Open<'_> {
    fn execute(&self, sql: &str, params: &[Value]) -> Result<u64> {
        Ok(self.0.prepare_cached(sql)?.execute(params_from_iter(params))? as u64)
    }

    fn scan(
        &self,
        sql: &str,
        params: &[Value],
        visit: &mut dyn FnMut(Row) -> Result<bool>,
    ) -> Result<()> {
        let mut statement = self.0.prepare_cached(sql)?;
        let columns = 0..statement.column_count();
        let mut rows = statement.query(params_from_iter(params))?;
        while let Some(row) = rows.next()?
            && visit(columns.clone().map(|at| value(row, at)).collect::<Result<_>>()?)?
        {}
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        self.0.execute_batch("COMMIT").map_err(commit_fault)
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit() {
            // If even this fails, the next transaction cannot begin, and says why.
            self.0.execute_batch("ROLLBACK").ok();
        }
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
        return Err(Fault::Foreign);
    }
    Ok(format)
}

/// A commit that failed for lack of room or of rights certainly kept nothing.
pub(crate) fn commit_fault(error: rusqlite::Error) -> Fault {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::ReadOnly) => error.into(),
        _ => Fault::Unconfirmed(error.into()),
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        let trouble = match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Trouble::Full,
            Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => Trouble::ReadOnly,
            Some(ErrorCode::CannotOpen) => Trouble::Unopened,
            Some(ErrorCode::DatabaseBusy) => Trouble::Locked,
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => Trouble::Damaged,
            Some(ErrorCode::SystemIoFailure) => Trouble::Disk,
            _ => Trouble::Refused,
        };
        Self::Database(trouble, error.into())
    }
}
