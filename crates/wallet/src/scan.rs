//! Looking for transactions in the history of one of our accounts: the sponsored ones, whose ids we
//! do not know, and the transfers that have no sequence accounts.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;

use crate::listing::{Listing, lists_programs};
use crate::rpc::{Node, RequestFailure};
use crate::trace::{MAX_FETCHES, Trace};
use crate::{Balance, Status, balance_proof};

/// A transaction to look for.
pub(crate) struct Wanted {
    /// Ours: its second if it is sponsored, and otherwise its id.
    pub(crate) signature: Signature,
    pub(crate) is_sponsored: bool,
    /// The slots in which it can have landed.
    pub(crate) slots: RangeInclusive<u64>,
    /// What the account held before it was signed, if that is known.
    pub(crate) balance: Option<Balance>,
}

/// What a scan that is to prove absence knows of the node's finalized blocks.
#[derive(Clone, Copy)]
pub(crate) struct Finalized {
    /// A finalized slot after which none of the expired transactions can have landed.
    pub(crate) slot: u64,
    pub(crate) transaction_count: Option<u64>,
}

/// One trace for each of `wanted`. A node's refusal is a trace too, so that it does not hold up
/// the other transactions of a batch.
pub(crate) async fn scan(
    node: &Node,
    account: Pubkey,
    wanted: &[Wanted],
    finalized: Option<Finalized>,
) -> Result<Vec<Trace>, RequestFailure> {
    let for_all = match search(node, account, wanted, finalized).await {
        Err(fault) if fault.is_refusal() => Trace::Unindexed,
        Err(RequestFailure::Rpc { .. }) => Trace::Unfinished,
        outcome => return outcome,
    };
    Ok(vec![for_all; wanted.len()])
}

async fn search(
    node: &Node,
    account: Pubkey,
    wanted: &[Wanted],
    finalized: Option<Finalized>,
) -> Result<Vec<Trace>, RequestFailure> {
    let first = wanted.iter().map(|it| *it.slots.start()).min().unwrap_or(u64::MAX);
    let last = wanted.iter().map(|it| *it.slots.end()).max().unwrap_or(0);
    let listing = Listing::read(node, account, first..=last, finalized.map(|it| it.slot)).await?;
    let mut traces = trace_all(node, &listing, wanted, finalized).await?;
    for (trace, Wanted { balance, slots, .. }) in traces.iter_mut().zip(wanted) {
        if let Some(start) = balance.filter(|_| *trace == Trace::Absent && *slots.end() < u64::MAX)
        {
            *trace =
                balance_proof::check(node, account, &listing.entries, start, *slots.end()).await?;
        }
    }
    Ok(traces)
}

async fn trace_all(
    node: &Node,
    listing: &Listing,
    wanted: &[Wanted],
    finalized: Option<Finalized>,
) -> Result<Vec<Trace>, RequestFailure> {
    if listing.entries.is_empty() {
        let is_believed = match finalized {
            Some(finalized) => may_be_empty(node, finalized).await?,
            None => false,
        };
        return Ok(vec![if is_believed { Trace::Absent } else { Trace::Unindexed }; wanted.len()]);
    }

    let reading = Reading::of(node, listing, wanted).await?;
    let trace = |wanted: &Wanted| {
        let any_of = |slots: &[u64]| slots.iter().any(|slot| wanted.slots.contains(slot));
        match reading.found.get(&wanted.signature) {
            Some(status) => Trace::Found(status.clone()),
            None if any_of(&reading.unreadable) => Trace::Incomplete,
            None if any_of(&reading.postponed) || listing.will_resume() => Trace::Unfinished,
            None if listing.passes(*wanted.slots.start()) => Trace::Absent,
            None if !listing.reaches(*wanted.slots.start()) => Trace::Incomplete,
            // Anywhere else the transaction that funded the account is missing.
            None if node.network.is_local() => Trace::Absent,
            None => Trace::Unindexed,
        }
    };
    Ok(wanted.iter().map(trace).collect())
}

/// Whether to believe that a funded account has no history, which is also what a node that keeps
/// none would say. Only a local cluster can fund an account without a transaction. There the node
/// must list some other address, unless nothing has ever landed.
async fn may_be_empty(node: &Node, finalized: Finalized) -> Result<bool, RequestFailure> {
    let is_unused = finalized.transaction_count == Some(0);
    Ok(node.network.is_local() && (is_unused || lists_programs(node).await?))
}

/// The listed transactions that could be among those wanted, as far as they were read.
#[derive(Default)]
struct Reading {
    /// By our signature.
    found: BTreeMap<Signature, Status>,
    /// The slots of those that the node lists and does not give.
    unreadable: Vec<u64>,
    /// The slots of those left for the next scan.
    postponed: Vec<u64>,
}

impl Reading {
    /// Reads the oldest first, so that what arrives later cannot keep pushing ours back.
    async fn of(node: &Node, listing: &Listing, wanted: &[Wanted]) -> Result<Self, RequestFailure> {
        let (mut reading, mut fetches) = (Self::default(), 0);
        // Surfpool lists a transaction that it refused under the signature of zero bytes.
        let landed = listing.entries.iter().filter(|it| it.transaction != Signature::default());
        for entry in landed.rev() {
            if wanted.iter().any(|it| it.signature == entry.transaction) {
                reading.found.insert(entry.transaction, entry.clone());
            }
            let could_be = |it: &Wanted| {
                let is_missing = it.is_sponsored && !reading.found.contains_key(&it.signature);
                is_missing && it.slots.contains(&entry.slot)
            };
            if !wanted.iter().any(could_be) {
                continue;
            }
            if fetches == MAX_FETCHES {
                reading.postponed.push(entry.slot);
                continue;
            }
            match node.summary(entry.transaction, &mut fetches).await {
                Ok(read) => reading.found.extend(read.cosignature.map(|it| (it, entry.clone()))),
                Err(RequestFailure::NoReceipt | RequestFailure::Rpc { .. }) => {
                    reading.unreadable.push(entry.slot)
                }
                Err(fault) if fault.is_refusal() => reading.unreadable.push(entry.slot),
                Err(fault) if reading.found.is_empty() => return Err(fault),
                // What has been found stands, and the rest waits for the next scan.
                Err(_) => {
                    reading.postponed.push(entry.slot);
                    fetches = MAX_FETCHES;
                }
            }
        }
        Ok(reading)
    }
}
