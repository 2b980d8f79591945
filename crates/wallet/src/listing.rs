//! Listing the transactions that name an account, in a bounded number of requests.

use std::ops::RangeInclusive;
use std::sync::PoisonError;

use serde::Deserialize;
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;

use crate::associated::TOKEN_PROGRAMS;
use crate::rpc::{Node, RequestFailure};
use crate::status::WireStatus;
use crate::{Level, Status};

/// Entries carry memos, which anyone can make long.
const PAGE_SIZE: usize = 250;
const MAX_PAGES: usize = 40;

/// The newest part of an account's history, or of what lies before a bookmark.
pub(crate) struct Listing {
    /// Newest first.
    pub(crate) entries: Vec<Status>,
    end: End,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    /// The node has nothing older.
    Exhausted,
    /// It stopped short of the slots asked for, and the next listing goes on from there.
    Bookmarked,
    /// There may be older entries.
    Cut,
}

#[derive(Deserialize)]
struct Entry {
    signature: String,
    #[serde(flatten)]
    status: WireStatus,
}

impl Listing {
    /// Lists `account` back through `slots`. With `reached`, the listing is fit for a proof: every
    /// page comes from a node that has reached that slot, and only an empty page ends the history.
    pub(crate) async fn read(
        node: &Node,
        account: Pubkey,
        slots: RangeInclusive<u64>,
        reached: Option<u64>,
    ) -> Result<Self, RequestFailure> {
        let bookmarks = || node.bookmarks.lock().unwrap_or_else(PoisonError::into_inner);
        let is_past = |entry: &Status| entry.slot > *slots.end();
        let bookmark = bookmarks().remove(&account).filter(is_past);
        let mut entries: Vec<Status> = Vec::new();
        for _ in 0..MAX_PAGES {
            let before = entries.last().or(bookmark.as_ref());
            let mut page = read_page(node, account, PAGE_SIZE, before, reached).await?;
            if page.is_empty() && reached.is_some() && node.network.is_local() {
                // Some releases of Surfpool take the slot to have reached as the oldest to list.
                page = read_page(node, account, PAGE_SIZE, before, None).await?;
            }
            let is_short = page.len() < PAGE_SIZE;
            let Some(oldest) = page.last().map(|entry| entry.slot) else {
                return Ok(Self { entries, end: End::Exhausted });
            };
            entries.extend(page);
            if oldest < *slots.start() || (is_short && reached.is_none()) {
                break;
            }
        }
        let mut listing = Self { entries, end: End::Cut };
        // Not the very last, so that the next listing has an entry to show that history is kept.
        let mark = listing.entries.iter().rev().skip(1).find(|entry| is_past(entry));
        if let Some(mark) = mark.filter(|_| !listing.reaches(*slots.start())) {
            bookmarks().insert(account, mark.clone());
            listing.end = End::Bookmarked;
        }
        Ok(listing)
    }

    /// Whether nothing in `slot` or after it was left out for lack of pages.
    pub(crate) fn reaches(&self, slot: u64) -> bool {
        self.end == End::Exhausted || self.passes(slot)
    }

    /// Whether it has an entry from before `slot`. An archive that fails can end a history early,
    /// and only this shows that it did not.
    pub(crate) fn passes(&self, slot: u64) -> bool {
        self.entries.last().is_some_and(|entry| entry.slot < slot)
    }

    /// Whether the next listing gets further back than this one.
    pub(crate) fn will_resume(&self) -> bool {
        self.end == End::Bookmarked
    }
}

/// The last few transactions that name `account`, newest first.
pub(crate) async fn newest(node: &Node, account: Pubkey) -> Result<Vec<Status>, RequestFailure> {
    read_page(node, account, 10, None, None).await
}

/// The same, from a node that has reached `slot`.
pub(crate) async fn newest_since(
    node: &Node,
    account: Pubkey,
    slot: u64,
) -> Result<Vec<Status>, RequestFailure> {
    match read_page(node, account, 10, None, Some(slot)).await? {
        // Some releases of Surfpool take the slot to have reached as the oldest to list.
        page if page.is_empty() && node.network.is_local() => newest(node, account).await,
        page => Ok(page),
    }
}

/// Whether the node lists any transaction for one of the programs that nearly all of them run.
pub(crate) async fn lists_programs(node: &Node) -> Result<bool, RequestFailure> {
    let programs = [solana_compute_budget_interface::ID, solana_system_interface::program::ID];
    for program in programs.into_iter().chain(TOKEN_PROGRAMS) {
        if !read_page(node, program, 1, None, None).await?.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Fails if the node will not list the transactions of an address.
pub(crate) async fn probe(node: &Node) -> Result<(), RequestFailure> {
    // An address that has next to none, so that the question is cheap.
    read_page(node, Pubkey::new_from_array([1; 32]), 1, None, None).await.map(drop)
}

async fn read_page(
    node: &Node,
    account: Pubkey,
    limit: usize,
    before: Option<&Status>,
    reached: Option<u64>,
) -> Result<Vec<Status>, RequestFailure> {
    let mut config = json!({"commitment": "confirmed", "limit": limit});
    if let Some(before) = before {
        config["before"] = Value::from(before.transaction.to_string());
    }
    if let Some(reached) = reached {
        // A node that has yet to see the entry to start from may answer that there is no more.
        config["minContextSlot"] = reached.max(before.map_or(0, |entry| entry.slot)).into();
    }
    let params = json!([account.to_string(), config]);
    let page: Vec<Entry> = node.client.send(RpcRequest::GetSignaturesForAddress, params).await?;
    let status = |Entry { signature, status }| {
        let id: Signature = signature.parse().map_err(|_| RequestFailure::Malformed)?;
        Ok(status.of(id, Level::Confirmed))
    };
    page.into_iter().map(status).collect()
}
