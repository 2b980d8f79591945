//! What a node says about a signature.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use solana_sdk::signature::Signature;

use crate::execution;

/// How sure the cluster must be of a transfer before it counts as settled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Commitment {
    /// A supermajority has voted for its block.
    #[default]
    Confirmed,
    /// Its block can no longer be rolled back.
    Finalized,
}

/// How far the block that holds a transaction has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(clippy::exhaustive_enums, reason = "these are Solana's three levels, in their order")]
pub enum Level {
    /// One node has run it, and the cluster may yet drop it.
    Processed,
    /// A supermajority has voted for it.
    Confirmed,
    /// It can no longer be rolled back.
    Finalized,
}

impl Level {
    /// The name that Solana's RPC uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Processed => "processed",
            Self::Confirmed => "confirmed",
            Self::Finalized => "finalized",
        }
    }
}

/// A transaction that is in a block.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// Its id on the cluster.
    pub transaction: Signature,
    /// How far its block has come.
    pub level: Level,
    /// The blocks voted on since. Nodes stop counting once it is finalized.
    pub confirmations: Option<u64>,
    /// The slot of its block.
    pub slot: u64,
    /// Why it failed, if it did.
    pub error: Option<String>,
    /// Whether its sequence accounts show it, and no status does. `slot` may then be the one at which
    /// they were read.
    pub is_inferred: bool,
}

impl Status {
    pub(crate) fn inferred(transaction: Signature, level: Level, slot: u64) -> Self {
        Self { transaction, level, confirmations: None, slot, error: None, is_inferred: true }
    }
}

/// The client's own type refuses a whole batch over one error that it does not know.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WireStatus {
    slot: u64,
    confirmations: Option<u64>,
    err: Value,
    confirmation_status: Option<Level>,
}

impl WireStatus {
    /// `at_least` is the level that the request implies, for a node that names none.
    pub(crate) fn of(self, transaction: Signature, at_least: Level) -> Status {
        Status {
            transaction,
            level: self.confirmation_status.unwrap_or(at_least),
            confirmations: self.confirmations,
            slot: self.slot,
            error: (!self.err.is_null()).then(|| execution::reason_from_json(&self.err)),
            is_inferred: false,
        }
    }
}
