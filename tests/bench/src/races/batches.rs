//! Batches of 1,000 rows on Surfpool, from the call to the last row's confirmation.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use solana_sdk::signature::Signer;

use super::bare_loop::{self, Guards};
use super::payments::{FUNDS, SLOT_TIME, order, units};
use crate::Programs;
use crate::harness::{Client, Node, Project};
use crate::report::{Figure, Row, Target};

/// An even number, so that each goes first as often as the other.
const TURNS: u32 = 4;
const ROWS: u32 = 1000;

pub(super) fn run(programs: &Programs) -> Result<Vec<Row>> {
    let node = Node::start(programs, SLOT_TIME)?;
    let (payer, payee) = (node.wallet(FUNDS)?, node.wallet(0)?.pubkey());
    let project = Project::new(programs)?.on_localnet(&node.url, &node.wallet(FUNDS)?)?;
    let mut bursar = project.serve()?;

    let (mut ours, mut theirs) = (Duration::ZERO, Duration::ZERO);
    for turn in 0..TURNS {
        let numbers = turn * ROWS..(turn + 1) * ROWS;
        let rows = Vec::from_iter(numbers.clone().map(|number| order(&payee, number)));
        let batch = json!({"idempotency_key": format!("batch-{turn}"), "payments": rows});
        // The node slows as its history grows, so neither always goes first.
        for is_ours in [turn % 2 == 1, turn % 2 == 0] {
            let started = Instant::now();
            if is_ours {
                pay(&mut bursar, &batch)?;
                ours += started.elapsed();
            } else {
                bare_loop::pay(&node, (&payer, &payee), Guards::None, numbers.clone().map(units))?;
                theirs += started.elapsed();
            }
        }
    }
    let count = TURNS * ROWS;
    node.check_balance(&payee, 2 * (0..count).map(units).sum::<u64>())?;
    let row = Row::new("Settled rows of a batch of 1,000", Figure::rate(count, ours));
    Ok(vec![row.beside("a bare loop", Figure::rate(count, theirs)).aiming(Target::AtLeast(0.8))])
}

/// Repeats the call until the batch has ended.
fn pay(bursar: &mut Client, batch: &Value) -> Result<()> {
    loop {
        let result = &bursar.call("x402_pay_batch", batch.clone())?["structuredContent"]["result"];
        if result["status"] != "submitted" {
            ensure!(result["paid"] == true, "not paid: {result}");
            return Ok(());
        }
    }
}
