//! What only PostgreSQL can show. These tests are ignored unless asked for, and then need it.

use std::sync::atomic::AtomicU32;

use errors_core::ToolChainError;

use super::*;

const VARIABLE: &str = "BURSAR_TEST_POSTGRES";

pub(super) fn is_asked_for() -> bool {
    std::env::var_os(VARIABLE).is_some()
}

/// Runs `statements` outside any ledger.
fn administer(url: &str, statements: &str) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let (client, connection) =
            tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute(statements).await.unwrap();
    });
}

/// The URL of a new schema.
fn empty_schema() -> Option<String> {
    static SERIAL: AtomicU32 = AtomicU32::new(0);
    let url = std::env::var(VARIABLE).ok()?;
    let schema = format!("test_{}_{}", std::process::id(), SERIAL.fetch_add(1, Ordering::SeqCst));
    administer(&url, &format!("DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}"));
    Some(format!("{url}?options=-csearch_path%3D{schema}"))
}

pub(super) fn empty_database() -> Option<PostgresUrl> {
    empty_schema().map(|url| url.parse().unwrap())
}

fn apply(ledger: &Ledger, id: usize, key_text: &str) -> Result<Opened, LedgerError> {
    let id = SessionId::new(id.to_string());
    let open_request = OpenRequest::new(id, Agent::new("a"), terms("1 SOL"), PAYEE, COST);
    let open_request = open_request.with_key(key(key_text)).allowing_duplicate(true);
    ledger.open_session(open_request, &policy(POLICY))
}

fn reason(error: LedgerError) -> String {
    ToolChainError::from(error).message.clone()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn servers_that_start_at_once_share_one_limit_and_one_key() {
    let race = |key_of: fn(usize) -> String| {
        let url = &empty_database().expect(VARIABLE);
        let answers = std::thread::scope(|scope| {
            let open = move |n| apply(&Ledger::connect(url, owner()).unwrap(), n, &key_of(n));
            let racers = Vec::from_iter((0..16).map(|n| scope.spawn(move || open(n))));
            Vec::from_iter(racers.into_iter().map(|racer| racer.join().unwrap().unwrap()))
        });
        Ledger::connect(url, owner()).unwrap().verify().unwrap();
        answers.iter().filter(|answer| matches!(answer, Opened::New(_))).count()
    };
    assert_eq!(race(|n| format!("key {n}")), 10);
    assert_eq!(race(|_| "one key".to_owned()), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_is_not_ours_to_use_is_refused() {
    for (change, why) in [
        ("UPDATE bursar_format SET format = 99", "format 99"),
        ("DROP TABLE bursar_format", "not a Bursar ledger"),
        ("UPDATE ledger SET network = 'mainnet-beta'", "on mainnet-beta, not to"),
    ] {
        let text = empty_schema().expect(VARIABLE);
        let url = text.parse().unwrap();
        assert_eq!(Ledger::owner_at(&url).unwrap(), None);
        Ledger::connect(&url, owner()).unwrap();
        assert_eq!(Ledger::owner_at(&url).unwrap(), Some(owner()));
        administer(&text, change);

        let refusal = reason(Ledger::connect(&url, owner()).unwrap_err());
        assert!(refusal.contains(why), "{refusal}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_stops_using_a_database_that_a_later_release_migrates() {
    let url = empty_schema().expect(VARIABLE);
    let running = Ledger::connect(&url.parse().unwrap(), owner()).unwrap();

    administer(&url, "UPDATE bursar_format SET format = 99");

    assert!(reason(apply(&running, 1, "late").unwrap_err()).contains("format 99"));
    assert!(reason(running.freezes().unwrap_err()).contains("format 99"));
}

#[test]
fn keys_that_differ_in_control_characters_are_different_keys() {
    let desk = Desk::new(POLICY);
    for (id, text) in ["k\0", "k\u{1}0", "k\u{1}", "k"].into_iter().enumerate() {
        assert_eq!(opened(apply(&desk.ledger, id, text).unwrap()).key, key(text));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_moved_ledger_is_whole_and_its_source_is_retired() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Ledger::open(&folder.path().join("l.sqlite"), owner(), Arc::new(SystemClock));
    let (source, running) = (open().unwrap(), open().unwrap());
    for id in 0..100 {
        apply(&source, id, &format!("key {id}")).unwrap();
    }
    let content = Content::new([("a".into(), "b".into())].into(), vec![7; 600_000]);
    source.store_response(&SessionId::new("0"), 200, Extent::Whole, &content).unwrap();
    source.freeze(Some(Agent::new("b")), &Actor::new("ops", "ops")).unwrap();
    let (token, bearer) = (Token::from_random([1; 32]), Bearer::Agent(Agent::new("a")));
    source.credentials().issue_token(&token, bearer.clone(), &Actor::new("ops", "ops")).unwrap();
    let (kept, sessions) = (source.verify().unwrap(), source.all_sessions(&Filter::newest(99)));

    let occupied = empty_database().expect(VARIABLE);
    Ledger::connect(&occupied, owner()).unwrap().check_writable().unwrap();
    assert!(reason(source.move_to(&occupied).unwrap_err()).contains("records of its own"));
    assert_eq!(source.verify().unwrap(), kept);

    let url = empty_database().expect(VARIABLE);
    let head = source.move_to(&url).unwrap();

    let moved = Ledger::connect(&url, owner()).unwrap();
    assert_eq!(moved.verify().unwrap(), head);
    assert_eq!(moved.inspect(Some(&kept.hash), None).unwrap().kept_at, Some(head.records - 1));
    assert_eq!(moved.all_sessions(&Filter::newest(99)).unwrap(), sessions.unwrap());
    assert_eq!(moved.content(&SessionId::new("0"), 0..u64::MAX).unwrap(), Some(content));
    assert_eq!(moved.credentials().bearer_of(token.reveal()).unwrap(), Some(bearer));
    assert!(matches!(apply(&moved, 100, "key 3").unwrap(), Opened::Replay(_)));
    assert!(matches!(apply(&moved, 101, "new").unwrap(), Opened::Denied(_)));
    moved.apply(&SessionId::new("1"), &machine::Event::Cancel).unwrap();
    opened(apply(&moved, 102, "new").unwrap());

    assert!(reason(apply(&running, 103, "late").unwrap_err()).contains("was moved to postgres://"));
    assert!(running.session(&SessionId::new("0")).is_err());
    assert_eq!(open().unwrap().move_to(&url).unwrap(), moved.verify().unwrap());
    assert!(reason(source.move_to(&occupied).unwrap_err()).contains("was moved to"));
}
