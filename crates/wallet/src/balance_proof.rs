//! Checking a node's history of the account that pays against that account's balance.
//!
//! A list with a gap looks whole. But each transaction starts from the balance that the one before
//! it left, so a purchase that is missing from the list leaves a difference that nothing explains.

use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;

use crate::accounts::Accounts;
use crate::listing::newest;
use crate::rpc::{Node, RequestFailure};
use crate::trace::{MAX_FETCHES, Trace};
use crate::{Balance, Status};

/// `Absent` if `entries`, which are the newest first, explain every change to `account` from
/// `start` to the end of slot `last`.
pub(crate) async fn check(
    node: &Node,
    account: Pubkey,
    entries: &[Status],
    start: Balance,
    last: u64,
) -> Result<Trace, RequestFailure> {
    let (mut changes, mut ends, mut end_slot, mut fetches) = (Vec::new(), Vec::new(), u64::MAX, 0);
    let landed = entries.iter().filter(|it| it.transaction != Signature::default());
    for entry in landed.rev().filter(|entry| entry.slot >= start.slot) {
        if entry.slot > end_slot {
            break;
        }
        if fetches == MAX_FETCHES {
            return Ok(Trace::Unfinished);
        }
        let summary = match node.summary(entry.transaction, &mut fetches).await {
            Err(RequestFailure::NoReceipt | RequestFailure::Rpc { .. }) => continue,
            summary => summary?,
        };
        match summary.balances_of(account) {
            Some((before, _)) if entry.slot > last => {
                ends.push(before);
                end_slot = entry.slot;
            }
            Some((before, after)) => changes.push(Change { slot: entry.slot, before, after }),
            None => {}
        }
    }
    let is_read_now = ends.is_empty();
    if is_read_now {
        let accounts = Accounts::read(node, &[account]).await?;
        if accounts.slot < last {
            return Ok(Trace::Unfinished);
        }
        ends.push(
            accounts.token_account(&account).map_or(accounts.lamports(&account), |it| it.amount),
        );
    }
    if ends.into_iter().any(|end| leads_to(start, &changes, end)) {
        return Ok(Trace::Absent);
    }
    // The balance may be newer than the list.
    let first = |entries: &[Status]| entries.first().map(|entry| entry.transaction);
    let has_grown = is_read_now && first(&newest(node, account).await?) != first(entries);
    Ok(if has_grown { Trace::Unfinished } else { Trace::Unbalanced })
}

struct Change {
    slot: u64,
    before: u64,
    after: u64,
}

/// A node need not list one block's transactions in their order, so none is assumed.
fn leads_to(start: Balance, changes: &[Change], end: u64) -> bool {
    let mut unexplained = Vec::from_iter(changes.iter().map(|it| it.before).chain([end]));
    for change in changes {
        if let Some(place) = unexplained.iter().position(|&it| it == change.after) {
            unexplained.swap_remove(place);
        }
    }
    // A local node shows a transaction's effect before its block has ended, so `start` may have
    // been read after some of these.
    let is_midway =
        changes.iter().any(|it| it.slot <= start.slot.saturating_add(1) && it.after == start.units);
    matches!(unexplained[..], [first] if first == start.units || is_midway)
}
