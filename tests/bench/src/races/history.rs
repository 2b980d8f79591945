//! Whether opening a session slows with the payments in a limit's window.

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::Programs;
use crate::harness::{Books, Postgres, runtime};
use crate::report::{Figure, Row, Target};

/// Turns a thousand payments into a million.
const MULTIPLY: &str = include_str!("multiply.sql");
const TURNS: usize = 300;

pub(super) fn on_sqlite() -> Result<Vec<Row>> {
    let folder = TempDir::new()?;
    let [small, large] = ["small", "large"].map(|name| folder.path().join(name));
    drop(with_a_thousand(Books::on_sqlite(&large)?)?);
    let in_bulk = "PRAGMA journal_mode = OFF; PRAGMA cache_size = -2000000;";
    let multiply = MULTIPLY.replace("{random}", "lower(hex(randomblob(12)))");
    rusqlite::Connection::open(&large)?.execute_batch(&format!("{in_bulk} {multiply}"))?;
    race("SQLite", 1.25, &Books::on_sqlite(&large)?, &with_a_thousand(Books::on_sqlite(&small)?)?)
}

pub(super) fn on_postgres(programs: &Programs) -> Result<Vec<Row>> {
    let server = Postgres::start(programs)?;
    let (small, large) = (server.database("small")?, server.database("large")?);
    drop(with_a_thousand(Books::on_postgres(&large)?)?);
    let multiply = MULTIPLY.replace("{random}", "left(md5(random()::text), 24)");
    // The first setting skips the checks of foreign keys.
    server.sql(&large, &format!("SET session_replication_role = replica; {multiply}"))?;
    let small_books = with_a_thousand(Books::on_postgres(&small)?)?;
    // What the server would otherwise do in the middle of the race.
    let chores = [(&large, "VACUUM ANALYZE"), (&small, "VACUUM ANALYZE")];
    chores.into_iter().try_for_each(|(url, chore)| server.sql(url, chore))?;
    server.sql(&large, "CHECKPOINT")?;
    race("PostgreSQL", 1.5, &Books::on_postgres(&large)?, &small_books)
}

fn with_a_thousand(books: Books) -> Result<Books> {
    pay_a_thousand(&books).map(|()| books)
}

fn pay_a_thousand(books: &Books) -> Result<()> {
    let runtime = runtime()?;
    (0..1000).try_for_each(|_| books.settle(&runtime.block_on(books.open_session())?.0))
}

fn race(database: &str, target: f64, large: &Books, small: &Books) -> Result<Vec<Row>> {
    let runtime = runtime()?;
    // The running totals have yet to see the copies, as they would have seen real payments.
    let (_, catching_up) = runtime.block_on(large.open_session())?;
    eprintln!("  {database}: adding up a million payments, once, took {catching_up:.1?}");
    let counted = [large.payments_in_window()?, small.payments_in_window()?];
    ensure!(counted == [1_000_000, 1000], "the limits count {counted:?} payments");

    let work = format!("Opening a session after 1,000,000 payments, on {database}");
    let cold = in_turns(format!("{work}, just after a start"), large, small)?;
    // The small ledger has made its payments in this process, and so has filled its cache.
    pay_a_thousand(large)?;
    Ok(vec![in_turns(work, large, small)?.aiming(Target::AtMost(target)), cold])
}

fn in_turns(work: String, large: &Books, small: &Books) -> Result<Row> {
    let runtime = runtime()?;
    let (mut late, mut early) = (Vec::new(), Vec::new());
    for _ in 0..TURNS {
        for (books, times) in [(large, &mut late), (small, &mut early)] {
            let (id, time) = runtime.block_on(books.open_session())?;
            times.push(time);
            books.settle(&id)?;
        }
    }
    Ok(Row::new(work, Figure::median_time(late)).beside("after 1,000", Figure::median_time(early)))
}
