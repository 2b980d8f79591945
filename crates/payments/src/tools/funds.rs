//! Whether the wallet can pay several payments together.

use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{OpenedAll, funds_needed, shortfall};
use policy::{Amount, Lamports};
use wallet::{Cluster, Pubkey};

use super::{Call, refusals};
use crate::async_ledger::AsyncLedger;
use crate::{sequence, transfer};

impl Call {
    /// What can be spent of each asset, once the wallet and one sequence account have their
    /// `reserve` of lamports.
    pub(super) async fn available(
        &self,
        ledger: &AsyncLedger,
        cluster: &Cluster,
        reserve: u64,
    ) -> Result<Vec<Amount>> {
        let assets = Vec::from_iter(self.resources.assets().iter());
        let held =
            self.deadline.bound(transfer::holdings(cluster, ledger.wallet(), &assets)).await?;
        let has_deposit = self.deadline.bound(sequence::deposits(ledger, cluster)).await?.0 > 0;
        let kept = if has_deposit { reserve } else { 2 * reserve };
        let spare = |it: Amount| match it.asset().mint() {
            None => Lamports(it.units().saturating_sub(kept)).into(),
            Some(_) => it,
        };
        Ok(held.into_iter().map(spare).collect())
    }

    /// The error for payments that need more than is `available`. `what` names them.
    pub(super) async fn unfunded(
        &self,
        what: &str,
        (cluster, wallet): (&Cluster, Pubkey),
        opened: &OpenedAll,
        available: &[Amount],
    ) -> ToolChainError {
        let needed = funds_needed(opened.new_sessions());
        let allowances = transfer::allowances(cluster, wallet, self.resources.assets());
        for (asset, allowance) in self.deadline.bound(allowances).await.unwrap_or_default() {
            let units = needed.iter().find(|it| *it.asset() == asset).map(Amount::units);
            if let Some((token, units)) = transfer::token(&asset).zip(units)
                && let Err(error) = allowance.check(what, &token, units)
            {
                return error;
            }
        }
        let missing = shortfall(&needed, available);
        let is_short = |it: &&Amount| missing.iter().any(|short| short.asset() == it.asset());
        let words = |amounts: &[Amount]| {
            Amount::in_words(&Vec::from_iter(amounts.iter().filter(is_short).cloned()))
        };
        if missing.is_empty() {
            return refusals::impossible();
        }
        let (required, available) = (words(&needed), words(available));
        let message = format!(
            "{what} needs {required}, fees and rent included, and the wallet can spend {available}"
        );
        ToolChainError::new(ErrorCode::InsufficientBalance, message)
            .with_detail("required", required)
            .with_detail("available", available)
            .with_hint(format!(
                "Ask the operator to send at least {} to {wallet}, then pay again.",
                Amount::in_words(&missing)
            ))
    }
}
