//! Opening the SQLite database, and creating the cluster in it the first time.

use std::{fs::File, path::Path, time::Duration};

use rusqlite::{Connection, TransactionBehavior, config::DbConfig};

use crate::format::{FILE_NAME, VERSION};
use crate::{SandboxError, blocks::Tip, genesis::Genesis, store::Store};

const LOCK_NAME: &str = "sandbox.lock";
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// Opens the cluster in `dir`. `genesis` and `tip` are used only if there is none.
pub(crate) fn open(dir: &Path, genesis: Genesis, tip: Tip) -> Result<Connection, SandboxError> {
    // SQLite does not wait for a rival while it switches a file to WAL, so openers take turns.
    let turn = File::create(dir.join(LOCK_NAME))?;
    turn.lock()?;

    let mut connection = Connection::open(dir.join(FILE_NAME))?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    let found = known_version(&connection);
    if found.is_err() {
        // Closing would fold a log that its owner left behind into the file.
        let has_log = dir.join(format!("{FILE_NAME}-wal")).metadata().is_ok_and(|it| it.len() > 0);
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
    }
    let found = found?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    // A transfer that a payer saw land must survive a power cut, or the payer's books are wrong.
    connection.pragma_update(None, "synchronous", "FULL")?;
    if found == 0 {
        create(&mut connection, genesis, tip)?;
    }
    Ok(connection)
}

/// The database's version, unless it is a later release's.
pub(crate) fn known_version(connection: &Connection) -> Result<u32, SandboxError> {
    match connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))? {
        found if found > VERSION => Err(SandboxError::NewerVersion { found }),
        found => Ok(found),
    }
}

pub(crate) fn in_memory(genesis: Genesis, tip: Tip) -> Result<Connection, SandboxError> {
    let mut connection = Connection::open_in_memory()?;
    create(&mut connection, genesis, tip)?;
    Ok(connection)
}

fn create(connection: &mut Connection, genesis: Genesis, tip: Tip) -> Result<(), SandboxError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute_batch(include_str!("schema.sql"))?;
    let store = Store(&transaction);
    store.put_genesis(genesis, tip)?;
    genesis.create_accounts(&store)?;
    transaction.pragma_update(None, "user_version", VERSION)?;
    Ok(transaction.commit()?)
}
