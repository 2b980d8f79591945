//! What one node can show about a transaction, including the proof that it can never land.

use std::collections::BTreeMap;

use solana_commitment_config::CommitmentConfig;
use solana_sdk::epoch_info::EpochInfo;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;

use crate::rpc::{Fault, Node};
use crate::scan::{Finalized, Trace, Wanted, scan};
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
    /// The node has passed its expiry, and shows no history for our token account.
    Unindexed,
    /// The node has passed its expiry, and part of our token account's history is unreadable.
    Incomplete,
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
    let ids: Vec<Signature> = sent.iter().filter_map(Sent::id).collect();
    let seen = statuses_on(node, &ids).await?;
    let mut statuses = seen.statuses.into_iter();
    let mut findings: Vec<Finding> = (sent.iter())
        .map(|sent| match sent.id().and_then(|_| statuses.next()?) {
            Some(status) => Finding::Landed(status.fate(commitment)),
            None if sent.genesis != genesis => Finding::Reset,
            None if is_far_behind(seen.slot, sent) => Finding::Behind,
            None => Finding::Early,
        })
        .collect();
    let unseen: Vec<_> =
        sent.iter().zip(&mut findings).filter(|(_, finding)| **finding == Finding::Early).collect();
    if !unseen.is_empty() {
        search(node, unseen, commitment).await?;
    }
    Ok(findings)
}

/// Looks for the sponsored transactions, and replaces the findings of all that have expired. The
/// order of the requests is the proof: the status must be read after the height, then the token
/// accounts' histories, the extent of history after that, and the genesis hash last, so that it
/// shows a reset at any point before.
async fn search(
    node: &Node,
    unseen: Vec<(&Sent, &mut Finding)>,
    commitment: Commitment,
) -> Result<(), Fault> {
    let finalized =
        node.client.get_epoch_info_with_commitment(CommitmentConfig::finalized()).await?;
    let has_expired = |sent: &Sent| past_expiry(&finalized, sent) > EXPIRY_MARGIN;
    let all: Vec<&Sent> = unseen.iter().map(|(sent, _)| *sent).collect();
    // A sponsored one has no status under our signature, but the answer shows how far the node is.
    let ids: Vec<Signature> = (all.iter().filter(|sent| has_expired(sent)))
        .map(|sent| sent.id().unwrap_or(sent.signature))
        .collect();
    let seen = statuses_on(node, &ids).await?;
    let traces = trace(node, &all, &finalized).await?;

    let mut expired = Vec::new();
    for (sent, finding) in unseen {
        let trace = traces.get(&sent.signature);
        if let Some(Trace::Found(status)) = trace {
            *finding = Finding::Landed(status.fate(commitment));
        } else if sent.id().is_none() && is_far_behind(finalized.absolute_slot, sent) {
            *finding = Finding::Behind;
        }
        if has_expired(sent) {
            expired.push((sent, finding, trace));
        }
    }
    if expired.is_empty() {
        return Ok(());
    }
    let first_block = node.client.get_first_available_block().await?;
    let genesis = node.checked_genesis().await?;
    for ((sent, finding, trace), status) in expired.into_iter().zip(seen.statuses) {
        *finding = match (status.filter(|_| sent.id().is_some()), trace) {
            (_, Some(Trace::Found(_))) => continue,
            (Some(status), _) => Finding::Landed(status.fate(commitment)),
            _ if sent.genesis != genesis => Finding::Reset,
            // One URL can front several nodes, and this answer came from one that is behind.
            _ if seen.slot < finalized.absolute_slot => Finding::Early,
            _ if first_block > sent.slot => Finding::Pruned,
            (_, Some(Trace::Unfinished)) => Finding::Early,
            (_, Some(Trace::Incomplete)) => Finding::Incomplete,
            (_, Some(Trace::Unindexed)) => Finding::Unindexed,
            // An address's history is never in the status cache.
            (_, Some(Trace::Absent)) => Finding::Absent { from_cache: false },
            (_, None) => {
                Finding::Absent { from_cache: past_expiry(&finalized, sent) <= STATUS_CACHE_REACH }
            }
        };
    }
    Ok(())
}

/// The traces of those that are sponsored, by our signature, from one scan of each token account.
async fn trace(
    node: &Node,
    sent: &[&Sent],
    finalized: &EpochInfo,
) -> Result<BTreeMap<Signature, Trace>, Fault> {
    let EpochInfo { absolute_slot: slot, transaction_count, .. } = *finalized;
    let mut by_account: BTreeMap<Pubkey, (Vec<Wanted>, Option<Finalized>)> = BTreeMap::new();
    for sent in sent {
        let Some(watch) = sent.watch else { continue };
        let (wanted, proof) = by_account.entry(watch.account).or_default();
        // Every block takes a slot or more, so the margin ended in this slot at the latest.
        let last = match past_expiry(finalized, sent).saturating_sub(EXPIRY_MARGIN) {
            0 => u64::MAX,
            blocks => {
                // The scan needs no later slot. One that asked for `slot` itself would be refused
                // for ever by a node that ignores the commitment and reports its unconfirmed tip.
                let last = slot.saturating_sub(blocks);
                let slot = proof.map_or(last, |other| other.slot.max(last));
                *proof = Some(Finalized { slot, transaction_count });
                last
            }
        };
        wanted.push(Wanted { signature: sent.signature, slots: sent.slot..=last });
    }
    let mut traces = BTreeMap::new();
    for (account, (wanted, proof)) in by_account {
        let found = scan(node, account, &wanted, proof).await?;
        traces.extend(wanted.iter().map(|wanted| wanted.signature).zip(found));
    }
    Ok(traces)
}

fn past_expiry(finalized: &EpochInfo, sent: &Sent) -> u64 {
    finalized.block_height.saturating_sub(sent.last_valid_block_height)
}

fn is_far_behind(slot: u64, sent: &Sent) -> bool {
    slot.saturating_add(FAR_BEHIND) < sent.slot
}
