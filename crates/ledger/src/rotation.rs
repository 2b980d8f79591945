//! The wallets that a ledger belonged to before its present one.

use policy::{Address, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{DigestKey, Seed};

/// A wallet that has handed its books over, and signs no more payments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FormerWallet {
    /// Its address.
    pub wallet: Address,
    /// When it was replaced.
    pub until: Timestamp,
    /// The key of the digests in its transactions, if it ever made one.
    pub digest_key: Option<DigestKey>,
    /// The sequence accounts that it had then.
    pub seeds: Vec<Seed>,
    /// Whether the wallet after it has said on the cluster that it took these books over.
    pub is_announced: bool,
}

/// An [extension](errors_core::ToolChainError::with_extension) of the error of a wallet whose books
/// have gone to another.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rotated {
    /// The address that has them now.
    pub to: String,
}
