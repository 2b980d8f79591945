//! How many sessions the ledger opens in a second, each on disk before it is answered.

use std::os::unix::fs::FileExt;
use std::thread;
use std::time::Instant;

use anyhow::{Result, anyhow};
use tempfile::TempDir;

use super::IN_FLIGHT;
use crate::Programs;
use crate::harness::{Books, Postgres};
use crate::report::{Figure, Row};

const SESSIONS: u32 = 1920;

pub(super) fn run(programs: &Programs) -> Result<Vec<Row>> {
    let (folder, postgres) = (TempDir::new()?, Postgres::start(programs)?);
    let mut rows = Vec::new();
    for callers in [1, IN_FLIGHT] {
        let name = format!("callers_{callers}");
        for (database, books) in [
            ("SQLite", Books::on_sqlite(&folder.path().join(&name))?),
            ("PostgreSQL", Books::on_postgres(&postgres.database(&name)?)?),
        ] {
            let work = format!("Durable sessions on {database}, {callers} at a time");
            let row = Row::new(work, open_sessions(&books, callers)?);
            rows.push(row.beside("the disk's syncs", sync_rate()?));
        }
    }
    Ok(rows)
}

fn open_sessions(books: &Books, callers: usize) -> Result<Figure> {
    let share = || (0..SESSIONS).step_by(callers).try_for_each(|_| books.open_session().map(drop));
    let started = Instant::now();
    thread::scope(|scope| {
        let callers = Vec::from_iter((0..callers).map(|_| scope.spawn(share)));
        callers.into_iter().try_for_each(|it| it.join().map_err(|_| anyhow!("a panic"))?)
    })?;
    Ok(Figure::rate(SESSIONS, started.elapsed()))
}

/// One page written over an old one and synced, which is the least that a commit can cost.
fn sync_rate() -> Result<Figure> {
    const PAGE: [u8; 4096] = [1; 4096];
    let file = tempfile::tempfile()?;
    let write = |page: u32| file.write_all_at(&PAGE, u64::from(page) * 4096);
    (0..SESSIONS).try_for_each(write)?;
    file.sync_all()?;
    let started = Instant::now();
    (0..SESSIONS).try_for_each(|page| write(page).and_then(|()| file.sync_data()))?;
    Ok(Figure::rate(SESSIONS, started.elapsed()))
}
