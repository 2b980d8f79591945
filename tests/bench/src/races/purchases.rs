//! Purchases from the official x402 seller, one at a time, by Bursar and by the official client.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use solana_sdk::signature::Signer;

use crate::Programs;
use crate::harness::{Node, Process, Project, USDC};
use crate::report::{Figure, Row, Target};

/// Short, since only CPU time is measured.
const SLOT_TIME: Duration = Duration::from_millis(100);
const PRICE: u64 = 10_000;
/// Not counted, so that neither start-up nor most of V8's compiling is.
const WARM_UP: u32 = 200;
const TURNS: u32 = 5;
const PURCHASES_A_TURN: u32 = 30;

pub(super) fn run(programs: &Programs) -> Result<Vec<Row>> {
    let node = Node::start(programs, SLOT_TIME)?;
    let script = |name: &str, setup: Value| {
        let mut process = Process::spawn(Command::new("node").arg(programs.x402.join(name)))?;
        process.write(&setup).map(|()| process)
    };
    let (payee, mint) = (node.wallet(0)?.pubkey(), USDC.to_string());
    let terms = json!({"rpc": node.url, "payTo": payee.to_string(), "mint": mint, "price": PRICE});
    let mut seller = script("seller.js", terms)?;
    let url = seller.read()?;

    let key = node.wallet(PRICE * 1000)?.to_bytes().to_vec();
    let mut official = script("buyer.js", json!({"rpc": node.url, "key": key}))?;
    let project = Project::new(programs)?.on_localnet(&node.url, &node.wallet(PRICE * 1000)?)?;
    let mut bursar = project.serve()?;

    // Both clocks run through all turns, so that work which is put off still counts.
    let mut keys = 0..;
    let mut turn = |count: u32| -> Result<[Duration; 2]> {
        for key in keys.by_ref().take(count as usize) {
            let arguments = json!({"url": url, "idempotency_key": format!("report-{key}")});
            let result = &bursar.call("x402_fetch", arguments)?["structuredContent"]["result"];
            ensure!(result["payment"]["paid"] == true, "not paid: {result}");
            result["body"]["report"].as_u64().context("Bursar got no report")?;
        }
        for _ in 0..count {
            official.write(&url)?;
            official.read()?["report"].as_u64().context("the official client got no report")?;
        }
        Ok([bursar.server.cpu_time()?, official.cpu_time()?])
    };
    let before = turn(WARM_UP)?;
    let after = (0..TURNS).try_fold(before, |_, _| turn(PURCHASES_A_TURN))?;
    let counted = TURNS * PURCHASES_A_TURN;
    node.check_balance(&payee, 2 * u64::from(WARM_UP + counted) * PRICE)?;

    let [ours, theirs] = [0, 1].map(|who| Figure::time((after[who] - before[who]) / counted));
    let row = Row::new("CPU for one x402 purchase", ours).beside("`@x402/fetch`", theirs);
    Ok(vec![row.aiming(Target::AtMost(0.5))])
}
