use std::path::Path;

use errors_core::{ErrorCode, ToolChainError};
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::*;

fn open(path: &Path) -> Result<Ledger, LedgerError> {
    Ledger::open(path, owner(), Arc::new(SystemClock))
}

fn apply(ledger: &Ledger, id: usize, key_text: &str) -> Opened {
    let id = SessionId::new(id.to_string());
    let open_request = OpenRequest::new(id, Agent::new("a"), terms("1 SOL"), PAYEE, COST);
    let open_request = open_request.with_key(key(key_text)).allowing_duplicate(true);
    ledger.open_session(open_request, &policy(POLICY)).unwrap()
}

/// How many sessions open when each of 24 connections creates the file and applies at once.
fn race(key_of: fn(usize) -> String) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger.sqlite");
    let answers: Vec<Opened> = std::thread::scope(|scope| {
        let path = &path;
        let race = |n| scope.spawn(move || apply(&open(path).unwrap(), n, &key_of(n)));
        Vec::from_iter((0..24).map(race)).into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    open(&path).unwrap().verify().unwrap();
    answers.iter().filter(|answer| matches!(answer, Opened::New(_))).count()
}

#[test]
fn connections_that_race_share_one_limit_and_one_key() {
    assert_eq!(race(|n| format!("key {n}")), 10);
    assert_eq!(race(|_| "one key".to_owned()), 1);
}

#[test]
fn a_file_that_is_not_ours_to_use_is_refused_untouched() {
    let cases = [
        ("PRAGMA user_version = 99", "format 99"),
        ("PRAGMA application_id = 0", "not a Bursar ledger"),
        ("UPDATE ledger SET network = 'mainnet-beta'", "on mainnet-beta, not to"),
    ];
    for (change, reason) in cases {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ledger.sqlite");
        drop(open(&path).unwrap());
        Connection::open(&path).unwrap().execute_batch(change).unwrap();
        let before = std::fs::read(&path).unwrap();

        let error = ToolChainError::from(open(&path).unwrap_err());

        assert_eq!(error.code, ErrorCode::StorageError);
        assert!(error.message.contains(reason), "{error}");
        assert!(std::fs::read(&path).unwrap() == before);
    }
}

#[test]
fn a_log_that_a_later_release_left_behind_is_not_folded_in() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger.sqlite");
    drop(open(&path).unwrap());
    let later = Connection::open(&path).unwrap();
    later.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    later.execute_batch("PRAGMA user_version = 99").unwrap();
    drop(later);
    let stored = || [&path, &path.with_extension("sqlite-wal")].map(|it| std::fs::read(it).ok());
    let before = stored();

    assert!(open(&path).unwrap_err().to_string().contains("format 99"));

    assert!(before[1].is_some() && stored() == before);
}

#[test]
fn a_ledger_that_a_later_release_migrates_while_it_is_open_is_no_longer_used() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger.sqlite");
    let running = open(&path).unwrap();

    Connection::open(&path).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();

    for error in [running.touch().unwrap_err(), running.freezes().unwrap_err()] {
        assert!(error.to_string().contains("format 99"), "{error}");
    }
}

#[test]
fn a_record_that_could_not_be_read_back_is_not_written() {
    let desk = Desk::new(POLICY);
    let deep = (0..126).fold(serde_json::json!(1), |inner, _| serde_json::json!([inner]));
    let open_request = desk.open_request("a", Terms { metadata: Some(deep), ..terms("1 SOL") });

    assert!(desk.ledger.open_session(open_request, &desk.policy).is_err());
    desk.wait(MINUTE * 60);
    desk.open("1 SOL");
}

#[test]
fn an_error_names_no_path() {
    let error = ToolChainError::from(open(Path::new("/no/such/folder/l.sqlite")).unwrap_err());

    assert!(!serde_json::to_string(&error).unwrap().contains("/no/such"));
    assert!(error.full_cause().unwrap().contains("/no/such"));
}

#[test]
fn verify_finds_tampering() {
    let cases = [
        "DROP TRIGGER audit_is_never_changed; UPDATE audit SET record = '{}' WHERE seq = 1",
        "DROP TRIGGER audit_is_never_removed; DELETE FROM audit WHERE seq = 1",
        "DROP TRIGGER audit_is_never_removed; DELETE FROM audit WHERE seq = 3",
        "DROP TRIGGER audit_is_never_changed;
         UPDATE audit SET seq = 9 WHERE seq = 2; UPDATE audit SET seq = 2 WHERE seq = 3;
         UPDATE audit SET seq = 3 WHERE seq = 9",
        "UPDATE sessions SET record = (SELECT record FROM sessions WHERE seq = 1)",
        "UPDATE sessions SET record = substr(record, 1, 60)",
        "UPDATE sessions SET record = x'ffffffff00'",
        "DELETE FROM subjects",
        "UPDATE journal SET units = '1' WHERE seq = 1",
    ];
    for tampering in cases {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ledger.sqlite");
        let ledger = open(&path).unwrap();
        opened(apply(&ledger, 1, "one"));
        opened(apply(&ledger, 2, "two"));
        ledger.verify().unwrap();

        Connection::open(&path).unwrap().execute_batch(tampering).unwrap();

        assert!(ledger.verify().is_err(), "{tampering}");
    }
}
