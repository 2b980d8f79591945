//! What one node's history shows of a transaction that has no sequence accounts: a purchase, or a
//! transfer that a ledger of format 1 signed.
//!
//! A missing status proves nothing, since an archive that fails says the same. So the node must
//! also list our account's history back past the transaction.

use std::collections::BTreeMap;

use solana_commitment_config::CommitmentConfig;
use solana_sdk::epoch_info::EpochInfo;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;

use crate::finding::{Finding, Inquiry, is_far_behind};
use crate::rpc::{Node, RequestFailure, unless_refused};
use crate::scan::{Finalized, Wanted, scan};
use crate::statuses::search_history;
use crate::trace::Trace;
use crate::{Network, Sent};

/// Blocks to wait past a blockhash's expiry. A transaction can land one block late, and a node
/// that ignores the commitment reports a height that is 31 blocks short of being finalized.
const EXPIRY_MARGIN: u64 = 32;

/// Closes every inquiry of `unseen`, unless there is a fault. The order of the requests is the
/// proof: the status must be read after the height, then the accounts' histories, the extent of
/// history after that, and the genesis hash last, so that it shows a reset at any point before.
pub(crate) async fn search(
    node: &Node,
    mut unseen: Vec<&mut Inquiry>,
) -> Result<(), RequestFailure> {
    let finalized =
        node.client.get_epoch_info_with_commitment(CommitmentConfig::finalized()).await?;
    let has_expired = |sent: &Sent| has_expired(&finalized, sent);
    close(&mut unseen, |sent| {
        (sent.watch.is_none() && !has_expired(sent)).then_some(Finding::Early)
    });

    // A sponsored one has no status under our signature, but the answer shows how far the node is.
    let ids: Vec<Signature> = (unseen.iter().filter(|it| has_expired(&it.sent)))
        .map(|it| it.sent.id().unwrap_or(it.sent.signature))
        .collect();
    let seen = unless_refused(search_history(node, &ids).await)?;
    close(&mut unseen, |sent| seen.as_ref()?.of(sent).cloned().map(Finding::Landed));

    let to_list = unseen.iter().map(|it| &it.sent);
    let mut traces = BTreeMap::new();
    for (account, (wanted, proof)) in by_account(to_list, &finalized) {
        let found = scan(node, account, &wanted, proof).await?;
        traces.extend(wanted.iter().map(|wanted| wanted.signature).zip(found));
        close(&mut unseen, |sent| match traces.get(&sent.signature)? {
            Trace::Found(status) => Some(Finding::Landed(status.clone())),
            _ if has_expired(sent) => None,
            _ if is_far_behind(finalized.absolute_slot, sent) => Some(Finding::Behind),
            _ => Some(Finding::Early),
        });
    }
    if unseen.is_empty() {
        return Ok(());
    }

    let first_block = unless_refused(node.client.get_first_available_block().await)?;
    let genesis = node.checked_genesis().await?;
    for Inquiry { sent, finding, .. } in unseen {
        // The sandbox keeps its history and its accounts in one database.
        let is_whole =
            sent.watch.is_some_and(|it| it.balance.is_some()) || node.network == Network::Sandbox;
        *finding = match (&seen, first_block, traces.get(&sent.signature)) {
            _ if sent.genesis != genesis => Finding::Reset,
            (None, ..) | (_, None, _) => Finding::Refused,
            // One URL can front several nodes, and this answer came from one that is behind.
            (Some(seen), ..) if seen.slot < finalized.absolute_slot => Finding::Early,
            (_, Some(first_block), _) if first_block > sent.slot => Finding::Pruned,
            (.., Some(Trace::Found(status))) => Finding::Landed(status.clone()),
            (.., Some(Trace::Unfinished)) => Finding::Early,
            (.., Some(Trace::Incomplete)) => Finding::Incomplete,
            (.., Some(Trace::Unindexed) | None) => Finding::Unindexed,
            (.., Some(Trace::Unbalanced)) => Finding::Unbalanced,
            (.., Some(Trace::Absent)) => Finding::Absent { is_whole },
        };
    }
    Ok(())
}

/// Gives their finding to those that `find` has one for, and leaves the rest in `open`.
fn close(open: &mut Vec<&mut Inquiry>, find: impl Fn(&Sent) -> Option<Finding>) {
    open.retain_mut(|inquiry| {
        if let Some(finding) = find(&inquiry.sent) {
            inquiry.finding = finding;
        }
        inquiry.is_open()
    });
}

/// Whether it can no longer land.
pub(crate) fn has_expired(finalized: &EpochInfo, sent: &Sent) -> bool {
    expired_by(finalized, sent).is_some()
}

/// A finalized slot in which it could no longer land, if there is one yet. Every block takes a slot
/// or more, so the margin ended in this slot at the latest. A proof needs no later one, and a node
/// that ignores the commitment and reports its unconfirmed tip would never show the newest.
pub(crate) fn expired_by(finalized: &EpochInfo, sent: &Sent) -> Option<u64> {
    let past_expiry = finalized.block_height.saturating_sub(sent.last_valid_block_height);
    let blocks = past_expiry.checked_sub(EXPIRY_MARGIN).filter(|&blocks| blocks > 0)?;
    Some(finalized.absolute_slot.saturating_sub(blocks))
}

/// What to look for in the history of each of our accounts.
fn by_account<'a>(
    sent: impl Iterator<Item = &'a Sent>,
    finalized: &EpochInfo,
) -> BTreeMap<Pubkey, (Vec<Wanted>, Option<Finalized>)> {
    let transaction_count = finalized.transaction_count;
    let mut by_account: BTreeMap<Pubkey, (Vec<Wanted>, Option<Finalized>)> = BTreeMap::new();
    for sent in sent {
        let account = sent.watch.map_or(sent.payer, |watch| watch.account);
        let (wanted, proof) = by_account.entry(account).or_default();
        let last = expired_by(finalized, sent);
        if let Some(last) = last {
            let slot = proof.map_or(last, |other| other.slot.max(last));
            *proof = Some(Finalized { slot, transaction_count });
        }
        let last = last.unwrap_or(u64::MAX);
        let (signature, is_sponsored) = (sent.signature, sent.watch.is_some());
        let balance = sent.watch.and_then(|watch| watch.balance);
        let first = balance.map_or(sent.slot, |balance| balance.slot.min(sent.slot));
        wanted.push(Wanted { signature, is_sponsored, slots: first..=last, balance });
    }
    by_account
}
