//! Turning a transaction's fate into what the state machine weighs.

use errors_core::Result;
use ledger::{Attempt, Cost};
use policy::Lamports;
use wallet::{Cluster, Fate};

use crate::machine::Evidence;
use crate::transfer;

pub(crate) async fn evidence(cluster: &Cluster, attempt: &Attempt, fate: Fate) -> Evidence {
    match fate {
        Fate::Unseen => Evidence::Unseen,
        Fate::Seen(_) => Evidence::Pending,
        Fate::Dead => Evidence::Dead,
        Fate::Undecidable { reason } => Evidence::Undecidable(reason.to_string()),
        Fate::Settled { slot, .. } => match receipt(cluster, attempt).await {
            // Only the receipt says whether the rent was paid, or another created the account.
            Err(fault) if fault.retryable && attempt.cost.rent.0 > 0 => Evidence::Pending,
            receipt => {
                Evidence::Settled { slot, cost: receipt.ok().flatten().map(|(cost, _)| cost) }
            }
        },
        Fate::Failed { slot, reason, .. } => {
            let fee_alone = Cost { rent: Lamports(0), ..attempt.cost };
            let receipt = receipt(cluster, attempt).await.ok().flatten();
            let (cost, logs) = receipt.unwrap_or((fee_alone, Vec::new()));
            Evidence::Reverted { slot, cost, reason, logs }
        }
    }
}

/// What the transaction cost, and its logs, unless the nodes keep no receipts.
async fn receipt(cluster: &Cluster, attempt: &Attempt) -> Result<Option<(Cost, Vec<String>)>> {
    let receipt = cluster.receipt(transfer::signature(attempt)?).await?;
    Ok(receipt.map(|it| (Cost { fee: Lamports(it.fee), rent: Lamports(it.rent) }, it.logs)))
}
