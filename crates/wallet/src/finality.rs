//! Whether transactions that were confirmed have become final.

use errors_core::Result;
use solana_commitment_config::CommitmentConfig;
use solana_sdk::signature::Signature;

use crate::rpc::{Node, RequestFailure, unless_refused};
use crate::statuses::{recall, search_history};
use crate::{Cluster, Level};

/// What has become of a confirmed transaction's block. The more that a node knows, the later it is
/// in this list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[expect(clippy::exhaustive_enums, reason = "a caller that handles money must match every case")]
pub enum Finality {
    /// The node keeps no history of that slot.
    Forgotten,
    /// That slot is finalized, and the node does not show the transaction as a success. Either its
    /// block was abandoned, or the node's history has a gap.
    Missing,
    /// It is not finalized yet.
    Pending,
    /// It can no longer be rolled back.
    Final,
}

impl Cluster {
    /// For each transaction, given with the slot in which it was confirmed.
    pub async fn finality(&self, confirmed: &[(Signature, u64)]) -> Result<Vec<Finality>> {
        let mut best = self.ask_current(|node| finality_on(node, confirmed)).await?;
        let lacking = Vec::from_iter((0..best.len()).filter(|&at| best[at] < Finality::Pending));
        if !lacking.is_empty() && self.nodes.len() > 1 {
            let again = Vec::from_iter(lacking.iter().map(|&at| confirmed[at]));
            for answers in self.ask_all(|node| finality_on(node, &again)).await? {
                // A node that is behind calls everything pending, for as long as it is.
                let known = lacking.iter().zip(answers).filter(|(_, it)| *it != Finality::Pending);
                known.for_each(|(&at, answer)| best[at] = best[at].max(answer));
            }
        }
        Ok(best)
    }
}

async fn finality_on(
    node: &Node,
    confirmed: &[(Signature, u64)],
) -> Result<Vec<Finality>, RequestFailure> {
    let epoch = node.client.get_epoch_info_with_commitment(CommitmentConfig::finalized()).await?;
    let due = confirmed.iter().filter(|(_, slot)| *slot <= epoch.absolute_slot);
    let mut ids = Vec::from_iter(due.map(|(id, _)| *id));
    let mut seen = recall(node, &ids).await?;
    ids.retain(|id| !seen.known.contains_key(id));
    let mut first_slot = u64::MAX;
    if !ids.is_empty()
        && let Some(older) = unless_refused(search_history(node, &ids).await)?
    {
        seen.known.extend(older.known);
        seen.slot = seen.slot.min(older.slot);
        let first = unless_refused(node.client.get_first_available_block().await)?;
        first_slot = first.unwrap_or(u64::MAX);
    }
    let finality = |(id, slot): &(Signature, u64)| match seen.known.get(id) {
        Some(status) if status.error.is_some() => Finality::Missing,
        Some(status) if status.level == Level::Finalized => Finality::Final,
        Some(_) => Finality::Pending,
        None if *slot > epoch.absolute_slot || seen.slot < epoch.absolute_slot => Finality::Pending,
        None if *slot < first_slot => Finality::Forgotten,
        None => Finality::Missing,
    };
    Ok(confirmed.iter().map(finality).collect())
}
