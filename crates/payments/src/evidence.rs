//! Turning a transaction's fate into what the state machine weighs.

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
        Fate::Settled { slot } => {
            Evidence::Settled { slot, cost: receipt(cluster, attempt).await.map(|(cost, _)| cost) }
        }
        Fate::Failed { slot, reason } => {
            let fee_alone = Cost { rent: Lamports(0), ..attempt.cost };
            let (cost, logs) = receipt(cluster, attempt).await.unwrap_or((fee_alone, Vec::new()));
            Evidence::Reverted { slot, cost, reason, logs }
        }
    }
}

/// What the transaction cost, and its logs, if a node will say.
async fn receipt(cluster: &Cluster, attempt: &Attempt) -> Option<(Cost, Vec<String>)> {
    let receipt = cluster.receipt(transfer::signature(attempt).ok()?).await.ok()??;
    Some((Cost { fee: Lamports(receipt.fee), rent: Lamports(receipt.rent) }, receipt.logs))
}
