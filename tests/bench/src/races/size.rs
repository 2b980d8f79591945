//! How much of the disk a payment takes.

use anyhow::{Context, Result};
use solana_sdk::signature::{Keypair, Signer};

use super::payments::pay;
use crate::Programs;
use crate::harness::Project;
use crate::report::{Figure, Row, Target};

const PAYMENTS: u32 = 5000;

pub(super) fn run(programs: &Programs) -> Result<Vec<Row>> {
    let folder = tempfile::TempDir::new()?;
    let file = folder.path().join("ledger.sqlite");
    let project = Project::new(programs)?.with_ledger(file.to_str().context("a path")?);
    pay(&mut project.serve()?, &Keypair::new().pubkey(), 0..PAYMENTS)?;

    let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let bytes: f64 = rusqlite::Connection::open(file)?.query_row(sql, [], |row| row.get(0))?;
    let each = Figure(bytes / f64::from(PAYMENTS), "bytes");
    Ok(vec![Row::new("Ledger for one payment, on SQLite", each).aiming(Target::AtMost(5000.0))])
}
