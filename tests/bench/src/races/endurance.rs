//! Whether memory grows with the payments that one process has made.

use anyhow::{Result, ensure};
use serde_json::json;
use solana_sdk::signature::{Keypair, Signer};

use super::payments::pay;
use crate::Programs;
use crate::harness::{Client, Project};
use crate::report::{Row, Target};

/// On the sandbox, whose memory is the server's too.
pub(super) fn run(programs: &Programs) -> Result<Vec<Row>> {
    let (project, payee) = (Project::new(programs)?, Keypair::new().pubkey());
    let mut bursar = project.serve()?;
    // Alone, since it makes the recipient's token account.
    pay(&mut bursar, &payee, 0..1)?;
    pay(&mut bursar, &payee, 1..10_000)?;
    let early = bursar.server.resident_memory()?;
    pay(&mut bursar, &payee, 10_000..100_000)?;
    let late = bursar.server.resident_memory()?;
    check_balance(&mut bursar)?;
    let row = Row::new("Memory after 100,000 payments", late).beside("after 10,000", early);
    Ok(vec![row.aiming(Target::AtMost(1.2))])
}

/// The sandbox began with 50000 USDC, and the payments were of 1 to 100,000 millionths.
fn check_balance(bursar: &mut Client) -> Result<()> {
    let answer = bursar.call("x402_query_balance", json!({}))?;
    let left = &answer["structuredContent"]["result"]["balances"]["USDC"];
    ensure!(left == "44999.95 USDC", "the cluster says that {left} is left");
    Ok(())
}
