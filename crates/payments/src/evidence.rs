//! Turning a transaction's outcome into what the state machine weighs.

use errors_core::Result;
use ledger::machine::Evidence;
use ledger::{Attempt, Cost, Session, TxSignature};
use policy::Lamports;
use wallet::{Cluster, Signature, TxOutcome};

use crate::async_ledger::AsyncLedger;
use crate::history::is_unlisted;
use crate::{LedgerBehind, Payments};

const BEHIND: &str = "the ledger is behind the cluster, until `bursar ledger recover` is run";
const UNLISTED: &str = "no endpoint lists the wallet's transactions";

impl Payments {
    /// What `outcome` shows of `attempt`, which is that of `session`.
    pub(crate) async fn evidence(
        &self,
        ledger: &AsyncLedger,
        cluster: &Cluster,
        session: &Session,
        attempt: &Attempt,
        outcome: TxOutcome,
    ) -> Evidence {
        // Its one account is absent too if it paid, and a payment that the ledger lacks came after.
        let starts_sequence = session.sequence.as_ref().is_some_and(|it| it.closes.is_none());
        if outcome == TxOutcome::Dead
            && starts_sequence
            && let Err(fault) = self.check_current(ledger, cluster).await
        {
            return match fault.extension::<LedgerBehind>() {
                Some(_) => Evidence::Undecidable(BEHIND.to_owned()),
                None if is_unlisted(&fault) => Evidence::Undecidable(UNLISTED.to_owned()),
                None => Evidence::Pending,
            };
        }
        // A transfer that held no rent can have cost nothing but its fee.
        let is_cost_known = matches!(outcome, TxOutcome::Settled { .. })
            && attempt.cost.rent.0 == 0
            && self.fees.spares_receipt();
        let evidence = with_receipt(cluster, attempt, outcome, is_cost_known).await;
        if let Evidence::Settled { cost: Some(cost), .. } = &evidence {
            self.fees.note(cost.fee == attempt.cost.fee);
        }
        evidence
    }
}

async fn with_receipt(
    cluster: &Cluster,
    attempt: &Attempt,
    outcome: TxOutcome,
    is_cost_known: bool,
) -> Evidence {
    let id = |transaction: Signature| TxSignature::new(transaction.to_string());
    // A purchase's cost is known when it is signed, and the fee in its receipt may not be ours.
    let is_sponsored = attempt.sponsored.is_some();
    match outcome {
        TxOutcome::Unseen => Evidence::Unseen,
        TxOutcome::Seen(_) => Evidence::Pending,
        TxOutcome::Dead => Evidence::Dead,
        TxOutcome::Undecidable { reason, .. } => Evidence::Undecidable(reason.to_string()),
        // A node that lags still shows the block that was abandoned.
        TxOutcome::Settled { is_final: false, is_inferred: false, .. }
            if attempt.was_rolled_back =>
        {
            Evidence::Pending
        }
        TxOutcome::Settled { slot, transaction, is_final, .. } if is_sponsored || is_cost_known => {
            Evidence::Settled { transaction: id(transaction), slot, cost: None, is_final }
        }
        TxOutcome::Settled { slot, transaction, is_final, is_inferred, .. } => {
            match receipt(cluster, transaction).await {
                // Only the receipt says whether the rent was paid, or another created the account.
                Err(fault) if fault.retryable && attempt.cost.rent.0 > 0 && !is_inferred => {
                    Evidence::Pending
                }
                receipt => {
                    let cost = receipt.ok().flatten().map(|(cost, _)| cost);
                    Evidence::Settled { transaction: id(transaction), slot, cost, is_final }
                }
            }
        }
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
