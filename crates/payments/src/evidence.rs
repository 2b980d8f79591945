//! Turning a transaction's outcome into what the state machine weighs.

use errors_core::Result;
use ledger::{Attempt, Cost, TxSignature};
use policy::Lamports;
use wallet::{Cluster, Pubkey, Signature, TxOutcome};

use crate::transfer;
use ledger::machine::Evidence;

/// Asks the cluster about one attempt of `wallet`.
pub(crate) async fn observe(
    cluster: &Cluster,
    wallet: Pubkey,
    attempt: &Attempt,
) -> Result<Evidence> {
    let outcome = cluster.outcome(transfer::sent(wallet, attempt)?).await?;
    Ok(evidence(cluster, attempt, outcome).await)
}

pub(crate) async fn evidence(cluster: &Cluster, attempt: &Attempt, outcome: TxOutcome) -> Evidence {
    let id = |transaction: Signature| TxSignature::new(transaction.to_string());
    // The fee in a sponsored transaction's receipt is not ours.
    let is_sponsored = attempt.sponsored.is_some();
    match outcome {
        TxOutcome::Unseen => Evidence::Unseen,
        TxOutcome::Seen(_) => Evidence::Pending,
        TxOutcome::Dead => Evidence::Dead,
        TxOutcome::Undecidable { reason, .. } => Evidence::Undecidable(reason.to_string()),
        TxOutcome::Settled { slot, transaction, .. } if is_sponsored => {
            Evidence::Settled { transaction: id(transaction), slot, cost: None }
        }
        TxOutcome::Settled { slot, transaction, .. } => match receipt(cluster, transaction).await {
            // Only the receipt says whether the rent was paid, or another created the account.
            Err(fault) if fault.retryable && attempt.cost.rent.0 > 0 => Evidence::Pending,
            receipt => {
                let cost = receipt.ok().flatten().map(|(cost, _)| cost);
                Evidence::Settled { transaction: id(transaction), slot, cost }
            }
        },
        TxOutcome::Failed { slot, transaction, reason, .. } => {
            let (cost, logs) = receipt(cluster, transaction).await.ok().flatten().unzip();
            let fee_alone = Cost::new(attempt.cost.fee, Lamports(0));
            let cost = cost.filter(|_| !is_sponsored).unwrap_or(fee_alone);
            let (transaction, logs) = (id(transaction), logs.unwrap_or_default());
            Evidence::Reverted { transaction, slot, cost, reason, logs }
        }
    }
}

/// What the transaction cost, and its logs, unless the nodes keep no receipts.
async fn receipt(cluster: &Cluster, transaction: Signature) -> Result<Option<(Cost, Vec<String>)>> {
    let receipt = cluster.receipt(transaction).await?;
    Ok(receipt.map(|it| (Cost::new(Lamports(it.fee), Lamports(it.rent)), it.logs)))
}
