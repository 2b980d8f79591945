//! Many payments at once on Surfpool: how many settle in a second, and what each asks of the node.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::http::{StatusCode, header};
use axum::{Json, Router, routing};
use serde_json::{Value, json};
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signer;

use super::IN_FLIGHT;
use super::bare_loop::{self, Guards};
use crate::Programs;
use crate::harness::{Client, Loopback, Node, Project};
use crate::report::{Figure, Row, Target};

/// Surfpool's default, which is that of the public clusters.
pub(super) const SLOT_TIME: Duration = Duration::from_millis(400);
const TURNS: u32 = 3;
const PAYMENTS_A_TURN: u32 = 1280;
pub(super) const FUNDS: u64 = 1 << 40;

pub(super) fn run(programs: &Programs) -> Result<Vec<Row>> {
    let node = Node::start(programs, SLOT_TIME)?;
    let mut rows = throughput(programs, &node)?;
    rows.push(requests(programs, &node)?);
    Ok(rows)
}

fn throughput(programs: &Programs, node: &Node) -> Result<Vec<Row>> {
    let (bare, guarded, payee) =
        (node.wallet(FUNDS)?, node.wallet(FUNDS)?, node.wallet(0)?.pubkey());
    let project = Project::new(programs)?.on_localnet(&node.url, &node.wallet(FUNDS)?)?;
    let mut bursar = project.serve()?;
    let mut times = [Duration::ZERO; 3];
    for turn in 0..TURNS {
        let numbers = turn * PAYMENTS_A_TURN..(turn + 1) * PAYMENTS_A_TURN;
        // The node slows as its history grows, so each has every place in the order once.
        for who in (0..times.len()).cycle().skip(turn as usize).take(times.len()) {
            let (started, amounts) = (Instant::now(), numbers.clone().map(units));
            match who {
                0 => pay(&mut bursar, &payee, numbers.clone())?,
                1 => bare_loop::pay(node, (&bare, &payee), Guards::None, amounts)?,
                _ => bare_loop::pay(node, (&guarded, &payee), Guards::OnTheCluster, amounts)?,
            }
            times[who] += started.elapsed();
        }
    }
    let count = TURNS * PAYMENTS_A_TURN;
    node.check_balance(&payee, 3 * (0..count).map(units).sum::<u64>())?;
    let [ours, bare, guarded] = times.map(|time| Figure::rate(count, time));
    Ok(vec![
        Row::new("Settled payments, 64 in flight", ours)
            .beside("a bare loop", bare)
            .aiming(Target::AtLeast(0.85)),
        Row::new("The floor: the same loop with only the guards that the node runs", guarded)
            .beside("a bare loop", bare),
    ])
}

/// Apart from the race above, which a proxy would slow.
fn requests(programs: &Programs, node: &Node) -> Result<Row> {
    let asked = Arc::<Mutex<BTreeMap<String, u32>>>::default();
    let proxy = counting_proxy(node.url.clone(), Arc::clone(&asked))?;
    let payee = node.wallet(0)?.pubkey();
    let project = Project::new(programs)?.on_localnet(&proxy.url, &node.wallet(FUNDS)?)?;
    pay(&mut project.serve()?, &payee, 0..PAYMENTS_A_TURN)?;
    node.check_balance(&payee, (0..PAYMENTS_A_TURN).map(units).sum())?;

    let asked = asked.lock().unwrap_or_else(PoisonError::into_inner);
    eprintln!("  for {PAYMENTS_A_TURN} payments: {asked:?}");
    let each = f64::from(asked.values().sum::<u32>()) / f64::from(PAYMENTS_A_TURN);
    let row = Row::new("RPC requests for one payment, 64 in flight", Figure(each, "requests"));
    Ok(row.aiming(Target::AtMost(5.0)))
}

fn counting_proxy(upstream: String, asked: Arc<Mutex<BTreeMap<String, u32>>>) -> Result<Loopback> {
    let http = reqwest::Client::builder().no_proxy().build()?;
    let forward = move |Json(request): Json<Value>| async move {
        let method = request["method"].as_str().ok_or(StatusCode::BAD_REQUEST)?.to_owned();
        *asked.lock().unwrap_or_else(PoisonError::into_inner).entry(method).or_default() += 1;
        let reply = async { http.post(upstream).json(&request).send().await?.bytes().await };
        let reply = reply.await.map_err(|_| StatusCode::BAD_GATEWAY)?;
        Ok::<_, StatusCode>(([(header::CONTENT_TYPE, "application/json")], reply))
    };
    Loopback::serve(Router::new().route("/", routing::post(forward)))
}

/// Each payment has an amount of its own, so that none is taken for a repeat of another.
pub(super) fn units(number: u32) -> u64 {
    u64::from(number) + 1
}

pub(super) fn pay(bursar: &mut Client, payee: &Pubkey, numbers: Range<u32>) -> Result<()> {
    bursar.pay(numbers, IN_FLIGHT, |number| order(payee, number))
}

pub(super) fn order(payee: &Pubkey, number: u32) -> Value {
    json!({
        "amount": format!("0.{:06} USDC", units(number)),
        "recipient": payee.to_string(),
        "idempotency_key": format!("order-{number}"),
    })
}
