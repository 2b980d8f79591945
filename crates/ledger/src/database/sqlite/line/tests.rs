use std::thread;

use tempfile::TempDir;

use super::*;

/// What a writer does in its turn, before it asks for that to be kept.
type Work = fn(&Turn) -> rusqlite::Result<()>;

const INSERT: Work = |turn| turn.run("INSERT INTO notes VALUES ('kept', NULL)");

struct File(TempDir);

impl File {
    fn new() -> Self {
        let file = Self(TempDir::new().unwrap());
        let schema = "PRAGMA journal_mode = WAL; CREATE TABLE notes (text TEXT PRIMARY KEY
            ON CONFLICT IGNORE, about TEXT REFERENCES notes DEFERRABLE INITIALLY DEFERRED)";
        file.connect().execute_batch(schema).unwrap();
        file
    }

    fn connect(&self) -> Connection {
        let connection = Connection::open(self.0.path().join("notes")).unwrap();
        connection.pragma_update(None, "foreign_keys", true).unwrap();
        connection
    }

    /// What another process would find.
    fn notes(&self) -> String {
        let sql = "SELECT coalesce(group_concat(text, ' ' ORDER BY text), '') FROM notes";
        self.connect().query_row(sql, [], |row| row.get(0)).unwrap()
    }

    /// How a write ends when `second` was waiting for it, and so shares its transaction. The first
    /// is not answered, and nothing can be read, before the second has had its turn.
    fn write_before(&self, second: Work) -> [Result<()>; 2] {
        let line = Line::for_writers(self.connect());
        let turn = line.begin(Access::Write).unwrap();
        INSERT(&turn).unwrap();
        let has_worked = OnceLock::new();
        thread::scope(|scope| {
            let second = scope.spawn(|| {
                let turn = line.begin(Access::Write)?;
                assert_eq!(self.notes(), "");
                has_worked.set(()).unwrap();
                second(&turn)?;
                turn.keep()
            });
            while line.waiting.load(Ordering::SeqCst) == 0 {
                thread::yield_now();
            }
            let first = turn.keep();
            assert!(has_worked.get().is_some());
            [first, second.join().unwrap_or(Err(StoreError::Foreign))]
        })
    }
}

#[test]
fn writes_that_share_a_commit_are_both_kept() {
    let file = File::new();
    let ends = file.write_before(|turn| turn.run("INSERT INTO notes VALUES ('too', 'kept')"));
    assert!(matches!(ends, [Ok(()), Ok(())]), "{ends:?}");
    assert_eq!(file.notes(), "kept too");
}

#[test]
fn a_write_that_fails_or_panics_half_way_takes_only_itself_back() {
    const HALF: &str = "INSERT INTO notes VALUES ('half', NULL)";
    let failures: [Work; 2] = [
        |turn| turn.run(HALF).and_then(|()| turn.run("SELECT * FROM nowhere")),
        |turn| turn.run(HALF).map(|()| panic!("half-way")),
    ];
    for failure in failures {
        let file = File::new();
        let ends = file.write_before(failure);
        assert!(matches!(ends, [Ok(()), Err(_)]), "{ends:?}");
        assert_eq!(file.notes(), "kept");
    }
}

#[test]
fn a_write_that_is_lost_with_the_whole_transaction_is_not_acknowledged() {
    let failures: [Work; 2] = [
        |turn| turn.run("INSERT OR ROLLBACK INTO notes VALUES ('kept', NULL)"),
        |turn| turn.run("ROLLBACK"),
    ];
    for failure in failures {
        let file = File::new();
        let ends = file.write_before(failure);
        assert!(
            matches!(ends, [Err(StoreError::Database(DatabaseErrorKind::Undone, _)), Err(_)]),
            "{ends:?}"
        );
        assert_eq!(file.notes(), "");
    }
}

#[test]
fn a_commit_that_fails_does_so_for_all() {
    let file = File::new();
    let ends = file.write_before(|turn| turn.run("INSERT INTO notes VALUES ('stray', 'absent')"));
    assert!(
        matches!(ends, [Err(StoreError::Unconfirmed(_)), Err(StoreError::Unconfirmed(_))]),
        "{ends:?}"
    );
    assert_eq!(file.notes(), "");
}

#[test]
fn each_of_many_writes_can_be_read_as_soon_as_it_is_answered() {
    let file = File::new();
    let line = Line::for_writers(file.connect());
    let write = |note: String| {
        let turn = line.begin(Access::Write).unwrap();
        turn.connection().execute("INSERT INTO notes VALUES (?1, NULL)", [&note]).unwrap();
        turn.keep().unwrap();
        assert!(file.notes().contains(&note));
    };
    thread::scope(|scope| {
        for number in 0..3 * LARGEST_GROUP {
            scope.spawn(move || write(format!("<{number}>")));
        }
    });
}
