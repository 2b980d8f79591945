//! Three servers on one PostgreSQL database, beside one.

use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signer;

use super::payments::{FUNDS, SLOT_TIME, order, units};
use crate::Programs;
use crate::harness::{Client, Node, Postgres, Project};
use crate::report::{Figure, Row};

const IN_FLIGHT: usize = 120;
const PAYMENTS: u32 = 1800;
/// So many of the keys are then sent to all three at once.
const CONTESTED: u32 = 240;

pub(super) fn run(programs: &Programs) -> Result<Vec<Row>> {
    let (node, postgres) = (Node::start(programs, SLOT_TIME)?, Postgres::start(programs)?);
    let (wallet, payee) = (node.wallet(FUNDS)?, node.wallet(0)?.pubkey());
    let url = postgres.database("shared")?;
    let project = || Project::new(programs)?.with_ledger(&url).on_localnet(&node.url, &wallet);
    let projects = [project()?, project()?, project()?];
    let mut servers = vec![projects[0].serve()?];

    let alone = pay(&mut servers, &payee, |_| 0..PAYMENTS)?;
    servers.extend([projects[1].serve()?, projects[2].serve()?]);
    let third = |server: u32| PAYMENTS + server * PAYMENTS / 3;
    let together = pay(&mut servers, &payee, |server| third(server)..third(server + 1))?;
    pay(&mut servers, &payee, |_| 2 * PAYMENTS..2 * PAYMENTS + CONTESTED)?;
    node.check_balance(&payee, (0..2 * PAYMENTS + CONTESTED).map(units).sum())?;

    let work = "Settled payments of three servers on one PostgreSQL, 120 in flight";
    let row = Row::new(work, Figure::rate(PAYMENTS, together));
    Ok(vec![row.beside("one server", Figure::rate(PAYMENTS, alone))])
}

/// How long it takes until each server has made its `share`.
fn pay(
    servers: &mut [Client],
    payee: &Pubkey,
    share: impl Fn(u32) -> Range<u32>,
) -> Result<Duration> {
    let (in_flight, started) = (IN_FLIGHT / servers.len(), Instant::now());
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..).zip(servers).map(|(number, server)| {
            let share = share(number);
            scope.spawn(move || server.pay(share, in_flight, |number| order(payee, number)))
        }));
        threads.into_iter().try_for_each(|it| it.join().map_err(|_| anyhow!("a panic"))?)
    })?;
    Ok(started.elapsed())
}
