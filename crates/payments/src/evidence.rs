//! Turning a transaction's fate into what the state machine weighs.

use std::time::Duration;

use ledger::{Attempt, Cost};
use policy::Lamports;
use wallet::{Cluster, Fate};

use crate::machine::Evidence;
use crate::transfer;

/// A node can know a status a moment before it can serve the transaction.
const RECEIPT_PAUSE: Duration = Duration::from_millis(250);
const RECEIPT_TRIES: u32 = 3;

pub(crate) async fn evidence(cluster: &Cluster, attempt: &Attempt, fate: Fate) -> Evidence {
    match fate {
        Fate::Unseen => Evidence::Unseen,
        Fate::Seen(_) => Evidence::Pending,
        Fate::Dead => Evidence::Dead,
        Fate::Undecidable { reason } => Evidence::Undecidable(reason.to_string()),
        Fate::Settled { slot } => {
            let (cost, _) = receipt(cluster, attempt).await.unwrap_or((attempt.cost, Vec::new()));
            Evidence::Settled { slot, cost }
        }
        Fate::Failed { slot, reason } => {
            let fee_alone = Cost { rent: Lamports(0), ..attempt.cost };
            let (cost, logs) = receipt(cluster, attempt).await.unwrap_or((fee_alone, Vec::new()));
            Evidence::Reverted { slot, cost, reason, logs }
        }
    }
}

/// What the transaction cost, and its logs. A node that keeps no transactions must not keep a
/// payment from ending, so callers fall back on the attempt: its fee is exact, and its rent is too
/// high only if someone else created the account first.
async fn receipt(cluster: &Cluster, attempt: &Attempt) -> Option<(Cost, Vec<String>)> {
    let signature = transfer::signature(attempt).ok()?;
    let tries = if attempt.cost.rent == Lamports(0) { 1 } else { RECEIPT_TRIES };
    for tried in 1..=tries {
        if let Ok(Some(receipt)) = cluster.receipt(signature).await {
            let cost = Cost { fee: Lamports(receipt.fee), rent: Lamports(receipt.rent) };
            return Some((cost, receipt.logs));
        }
        if tried < tries {
            tokio::time::sleep(RECEIPT_PAUSE).await;
        }
    }
    None
}
