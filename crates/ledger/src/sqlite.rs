//! Opening a SQLite file that other processes share, and bringing its format up to date.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use crate::Owner;
use crate::error::{Fault, Result};

/// Format `n` is made by the first `n`. One that has been released is never edited.
const MIGRATIONS: &[&str] = &[include_str!("migrations/001_sessions.sql")];
const FORMAT: u32 = 1;
const _: () = assert!(FORMAT as usize == MIGRATIONS.len());

/// "BRSR", in the file's header.
const APPLICATION_ID: u32 = 0x4252_5352;

pub(crate) fn open(path: &Path, owner: &Owner) -> Result<Connection> {
    let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI;
    let mut connection = Connection::open_with_flags(path, flags)?;
    connection.busy_handler(Some(wait_for_lock))?;
    // Before anything is written, so that a file that is not ours to change stays untouched.
    let format = format_of(&connection)?;

    // Switching to WAL takes a lock for which SQLite does not call the busy handler.
    let mut waits = 0;
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        let fault = Fault::from(error);
        if !fault.is_busy() || !wait_for_lock(waits) {
            return Err(fault);
        }
        waits += 1;
    }
    // Every commit reaches the disk itself. `fullfsync` is what that takes on macOS.
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    prepare(&mut connection, format, owner)?;
    Ok(connection)
}

pub(crate) fn in_memory(owner: &Owner) -> Result<Connection> {
    let mut connection = Connection::open_in_memory()?;
    prepare(&mut connection, 0, owner)?;
    Ok(connection)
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
    if format > FORMAT {
        return Err(Fault::TooNew { found: format, known: FORMAT });
    }
    Ok(format)
}

fn prepare(connection: &mut Connection, format: u32, owner: &Owner) -> Result<()> {
    connection.set_prepared_statement_cache_capacity(64);
    connection.pragma_update(None, "foreign_keys", true)?;
    if format == FORMAT {
        return check_owner(connection, owner);
    }

    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have migrated while this one waited for the lock.
    for migration in &MIGRATIONS[format_of(&transaction)? as usize..] {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", FORMAT)?;
    transaction.execute(
        "INSERT INTO ledger (only_row, network, wallet, clock) VALUES (1, ?1, ?2, 0)
         ON CONFLICT DO NOTHING",
        (&owner.network, owner.wallet.to_string()),
    )?;
    check_owner(&transaction, owner)?;
    Ok(transaction.commit()?)
}

fn check_owner(connection: &Connection, owner: &Owner) -> Result<()> {
    let (network, wallet): (String, String) =
        connection.query_row("SELECT network, wallet FROM ledger", [], |row| row.try_into())?;
    if network == owner.network && wallet == owner.wallet.to_string() {
        return Ok(());
    }
    Err(Fault::WrongOwner { found: format!("{wallet} on {network}"), expected: owner.to_string() })
}
