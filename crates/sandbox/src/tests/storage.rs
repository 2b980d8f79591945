use std::{fs, path::Path, sync::Barrier, thread};

use errors_core::{ErrorCode, ToolChainError};
use futures::future::join_all;
use rusqlite::Connection;

use super::*;
use crate::{SandboxError, format::FILE_NAME};

fn run_sql(dir: &Path, sql: &str) {
    Connection::open(dir.join(FILE_NAME)).unwrap().execute_batch(sql).unwrap();
}

#[tokio::test]
async fn balances_and_history_survive_a_restart() {
    let (dir, options) = (tempfile::tempdir().unwrap(), Dial::default().options());
    let sandbox = options.open(dir.path()).unwrap();
    let (wallet, transaction) = (sandbox.keypair(), sign(&sandbox, &[pay(&sandbox, SOL)]).await);
    send(&sandbox, &transaction).await.unwrap();
    drop(sandbox);

    let sandbox = options.open(dir.path()).unwrap();

    assert_eq!(sandbox.keypair(), wallet);
    assert_eq!(send(&sandbox, &transaction).await, Err(TransactionError::AlreadyProcessed));
    assert_eq!(sandbox.balance(&FRIEND).unwrap(), SOL);
}

#[tokio::test]
async fn rivals_create_one_cluster_and_land_each_message_once() {
    let (dir, options) = (tempfile::tempdir().unwrap(), Dial::default().options());
    let start = Barrier::new(6);
    let open = || {
        start.wait();
        options.open(dir.path().join("new")).unwrap()
    };
    let rivals =
        thread::scope(|scope| [(); 6].map(|()| scope.spawn(open)).map(|t| t.join().unwrap()));
    assert!(rivals.iter().all(|rival| rival.genesis_hash() == rivals[0].genesis_hash()));

    let sends = (0..5)
        .flat_map(|n| rivals.iter().map(move |rival| (rival, n)))
        .map(async |(rival, n)| send(rival, &sign(rival, &[pay(rival, SOL + n)]).await).await);

    assert_eq!(join_all(sends).await.iter().filter(|sent| sent.is_ok()).count(), 5);
    assert_eq!(rivals[0].balance(&FRIEND).unwrap(), 5 * SOL + 10);
}

#[tokio::test]
async fn setting_the_clock_back_neither_revives_a_blockhash_nor_stops_the_blocks() {
    let (dir, dial) = (tempfile::tempdir().unwrap(), Dial::default());
    let [one, other] = [(); 2].map(|()| dial.options().open(dir.path()).unwrap());
    let transaction = sign(&one, &[pay(&one, SOL)]).await;
    dial.set(60_000);
    let seen = one.client().get_block_height().await.unwrap();

    dial.set(0);
    assert_eq!(send(&other, &transaction).await, Err(TransactionError::BlockhashNotFound));
    dial.set(200);
    assert_eq!(other.client().get_block_height().await.unwrap(), seen + 1);
}

#[test]
fn a_newer_database_is_refused_untouched() {
    let dir = tempfile::tempdir().unwrap();
    run_sql(dir.path(), "CREATE TABLE future (x); PRAGMA user_version = 2");
    let before = fs::read(dir.path().join(FILE_NAME)).unwrap();

    let error = Sandbox::open(dir.path()).unwrap_err();

    assert!(matches!(error, SandboxError::NewerVersion { found: 2 }), "{error}");
    assert_eq!(fs::read(dir.path().join(FILE_NAME)).unwrap(), before);
}

#[test]
fn a_cluster_that_a_later_release_changes_is_no_longer_used_and_keeps_its_log() {
    let dir = tempfile::tempdir().unwrap();
    let running = Sandbox::open(dir.path()).unwrap();
    run_sql(dir.path(), "PRAGMA user_version = 2");
    assert!(matches!(running.transaction_count(), Err(SandboxError::NewerVersion { found: 2 })));

    // What a crash would leave.
    let (left, names) = (tempfile::tempdir().unwrap(), [FILE_NAME, "sandbox.db-wal"]);
    for name in names {
        fs::copy(dir.path().join(name), left.path().join(name)).unwrap();
    }
    let stored = || names.map(|name| fs::read(left.path().join(name)).ok());
    let before = stored();

    assert!(matches!(Sandbox::open(left.path()), Err(SandboxError::NewerVersion { found: 2 })));
    assert!(stored() == before);
}

#[test]
fn a_folder_that_cannot_be_used_is_a_storage_error_without_its_path() {
    let obstacles: [fn(&Path) -> std::io::Result<()>; 3] = [
        |dir| fs::write(dir, "a file"),
        |dir| fs::create_dir_all(dir.join(FILE_NAME)),
        |dir| fs::create_dir(dir).and_then(|()| fs::write(dir.join(FILE_NAME), [b'x'; 4096])),
    ];
    for obstruct in obstacles {
        let parent = tempfile::tempdir().unwrap();
        let dir = parent.path().join("private");
        obstruct(&dir).unwrap();

        let error = ToolChainError::from(Sandbox::open(&dir).unwrap_err());

        assert_eq!(error.code, ErrorCode::StorageError);
        assert!(!format!("{error:?}").contains("private"), "{error:?}");
    }
}

#[tokio::test]
async fn a_transfer_that_cannot_be_recorded_is_an_error_and_moves_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let sandbox = Dial::default().options().open(dir.path()).unwrap();
    let transaction = sign(&sandbox, &[pay(&sandbox, SOL)]).await;
    run_sql(
        dir.path(),
        "CREATE TRIGGER fault BEFORE INSERT ON mentions BEGIN SELECT raise(FAIL, 'fault'); END",
    );

    let error = sandbox.client().send_transaction(&transaction).await.unwrap_err();

    assert_eq!(code(&error), -32603);
    assert_eq!((sandbox.balance(&FRIEND).unwrap(), sandbox.transaction_count().unwrap()), (0, 0));
}
