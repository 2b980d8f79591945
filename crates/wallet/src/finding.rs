//! What one node can show about a transaction, including the proof that it can never land.

use solana_commitment_config::CommitmentConfig;
use solana_sdk::signature::Signature;

use crate::rpc::{Fault, Node};
use crate::status::statuses_on;
use crate::{Commitment, Fate, Sent};

/// Blocks to wait past a blockhash's expiry. A transaction can land one block late, and a node
/// that ignores the commitment reports a height that is 31 blocks short of being finalized.
const EXPIRY_MARGIN: u64 = 32;
/// For this many blocks past expiry, a node answers from its status cache of 300 blocks and not
/// from an archive that may have failed. That is less the 150 of the blockhash's life, the
/// distance from the finalized block to the newest, and some slack.
const STATUS_CACHE_REACH: u64 = 100;
/// A node this many slots before a transaction's blockhash is not merely a little behind.
const FAR_BEHIND: u64 = 150;

/// What one node said about one transaction.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Finding {
    /// It is in a block.
    Landed(Fate),
    /// The node has not seen it, nor reached the point where that means anything.
    Early,
    /// The node is on its cluster, but far from having reached its blockhash.
    Behind,
    /// The node has passed its expiry, has the history, and has no record of it.
    Absent { from_cache: bool },
    /// The node has passed its expiry, and lacks the history.
    Pruned,
    /// The node is on another cluster than the one it was signed for.
    Reset,
    /// The node did not answer.
    Silent,
}

pub(crate) async fn examine(
    node: &Node,
    sent: &[Sent],
    commitment: Commitment,
) -> Result<Vec<Finding>, Fault> {
    let mut genesis = node.recent_genesis().await?;
    if sent.iter().any(|sent| sent.genesis != genesis) {
        // It may be the kept answer that is out of date.
        genesis = node.checked_genesis().await?;
    }
    let signatures: Vec<Signature> = sent.iter().map(|sent| sent.signature).collect();
    let seen = statuses_on(node, &signatures).await?;
    let mut findings: Vec<Finding> = (seen.statuses.iter().zip(sent))
        .map(|(status, sent)| match status {
            Some(status) => Finding::Landed(status.fate(commitment)),
            None if sent.genesis != genesis => Finding::Reset,
            None if seen.slot.saturating_add(FAR_BEHIND) < sent.slot => Finding::Behind,
            None => Finding::Early,
        })
        .collect();
    let unseen: Vec<_> =
        sent.iter().zip(&mut findings).filter(|(_, finding)| **finding == Finding::Early).collect();
    if !unseen.is_empty() {
        prove_absence(node, unseen, commitment).await?;
    }
    Ok(findings)
}

/// Replaces the findings of those transactions that have expired. The order of the four requests
/// is the proof: the status must be read after the height, the extent of history after that, and
/// the genesis hash last, so that it shows a reset at any point before.
async fn prove_absence(
    node: &Node,
    mut unseen: Vec<(&Sent, &mut Finding)>,
    commitment: Commitment,
) -> Result<(), Fault> {
    let finalized =
        node.client.get_epoch_info_with_commitment(CommitmentConfig::finalized()).await?;
    let past_expiry =
        |sent: &Sent| finalized.block_height.saturating_sub(sent.last_valid_block_height);
    unseen.retain(|(sent, _)| past_expiry(sent) > EXPIRY_MARGIN);
    if unseen.is_empty() {
        return Ok(());
    }
    let signatures: Vec<Signature> = unseen.iter().map(|(sent, _)| sent.signature).collect();
    let seen = statuses_on(node, &signatures).await?;
    let first_block = node.client.get_first_available_block().await?;
    let genesis = node.checked_genesis().await?;
    for ((sent, finding), status) in unseen.into_iter().zip(seen.statuses) {
        *finding = match status {
            Some(status) => Finding::Landed(status.fate(commitment)),
            None if sent.genesis != genesis => Finding::Reset,
            // One URL can front several nodes, and this answer came from one that is behind.
            None if seen.slot < finalized.absolute_slot => Finding::Early,
            None if first_block > sent.slot => Finding::Pruned,
            None => Finding::Absent { from_cache: past_expiry(sent) <= STATUS_CACHE_REACH },
        };
    }
    Ok(())
}
