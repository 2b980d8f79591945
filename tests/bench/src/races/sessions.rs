//! How many sessions the ledger opens in a second, each on disk before it is answered.

use std::os::unix::fs::FileExt;
use std::time::Instant;

use anyhow::Result;
use futures::future::try_join_all;
use tempfile::TempDir;

use super::IN_FLIGHT;
use crate::Programs;
use crate::harness::{Books, Postgres, runtime};
use crate::report::{Figure, Row, Target};

const SESSIONS: u32 = 1920;

pub(super) fn run(programs: &Programs) -> Result<Vec<Row>> {
    let (folder, postgres) = (TempDir::new()?, Postgres::start(programs)?);
    let mut rows = Vec::new();
    for callers in [1, IN_FLIGHT] {
        let name = format!("callers_{callers}");
        for (database, target, books) in [
            ("SQLite", 0.35, Books::on_sqlite(&folder.path().join(&name))?),
            ("PostgreSQL", 0.12, Books::on_postgres(&postgres.database(&name)?)?),
        ] {
            let work = format!("Durable sessions on {database}, {callers} at a time");
            let row = Row::new(work, open_sessions(&books, callers)?);
            let target = if callers == 1 { Target::None } else { Target::AtLeast(target) };
            rows.push(row.beside("the disk's syncs", sync_rate()?).aiming(target));
        }
    }
    Ok(rows)
}

fn open_sessions(books: &Books, callers: usize) -> Result<Figure> {
    let share = async |_| {
        for _ in (0..SESSIONS).step_by(callers) {
            books.open_session().await?;
        }
        anyhow::Ok(())
    };
    let (runtime, started) = (runtime()?, Instant::now());
    runtime.block_on(try_join_all((0..callers).map(share)))?;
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
