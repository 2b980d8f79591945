//! A signed transaction, and what it cost.

use policy::{Address, Lamports, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Sequence, SessionId, Sponsored, TxSignature};

/// One signed transaction. Its bytes are kept apart: see [`Ledger::signed_bytes`].
///
/// [`Ledger::signed_bytes`]: crate::Ledger::signed_bytes
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// Our signature, which is its id on the cluster unless it is sponsored.
    pub signature: TxSignature,
    /// The block height at which its blockhash expires.
    pub last_valid_block_height: u64,
    /// A slot from before it existed. A node must remember this far back to say it never landed.
    pub slot: u64,
    /// The genesis hash of the cluster that it was signed for. A node that was reset has another.
    pub genesis: String,
    /// The most that it can cost.
    pub cost: Cost,
    /// The node that first acknowledged it.
    pub route: Option<Route>,
    /// Why the cluster cannot say what became of it, for as long as it cannot.
    pub doubt: Option<String>,
    /// Present if it pays for a purchase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sponsored: Option<Sponsored>,
    /// Whether it was once confirmed, in a block that the cluster then abandoned.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_rolled_back: bool,
    /// Whose tokens it pays, if they are not the wallet's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub treasury: Option<Address>,
}

/// An attempt that has just been signed, with all that is stored for it.
#[derive(Clone)]
#[non_exhaustive]
pub struct SignedAttempt {
    /// The attempt.
    pub attempt: Attempt,
    /// What it does to the wallet's sequence accounts, if anything.
    pub sequence: Option<Sequence>,
    /// What is sent: a transaction, or for a purchase the header that carries one.
    pub bytes: Vec<u8>,
}

/// A settled payment whose block may yet be abandoned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unfinalized {
    /// Its session.
    pub id: SessionId,
    /// Its id on the cluster.
    pub transaction: TxSignature,
    /// The slot of its block.
    pub slot: u64,
    /// The genesis hash of its cluster.
    pub genesis: String,
    /// What it did to the wallet's sequence accounts.
    pub sequence: Option<Sequence>,
}

impl SignedAttempt {
    /// One that uses no sequence account.
    pub fn new(attempt: Attempt, bytes: impl Into<Vec<u8>>) -> Self {
        Self { attempt, sequence: None, bytes: bytes.into() }
    }
}

/// What a payment costs beyond its amount.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cost {
    /// The network's fee.
    pub fee: Lamports,
    /// The rent for creating the recipient's token account.
    pub rent: Lamports,
}

/// An RPC endpoint, without anything secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Route {
    /// Its configured name.
    pub name: String,
    /// Its scheme, host and port.
    pub endpoint: String,
}

/// The cluster's word that a transaction is in a block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Confirmation {
    /// The block's slot.
    pub slot: u64,
    /// What was paid.
    pub cost: Cost,
    /// When Bursar learnt of it.
    pub seen_at: Timestamp,
}

impl Attempt {
    /// An attempt that no node has acknowledged.
    pub fn new(
        signature: TxSignature,
        last_valid_block_height: u64,
        slot: u64,
        genesis: impl Into<String>,
        cost: Cost,
    ) -> Self {
        Self {
            signature,
            last_valid_block_height,
            slot,
            genesis: genesis.into(),
            cost,
            route: None,
            doubt: None,
            sponsored: None,
            was_rolled_back: false,
            treasury: None,
        }
    }

    /// The same attempt, with the id that its sponsor's signature has given it.
    #[must_use]
    pub fn known_as(mut self, transaction: &TxSignature) -> Self {
        if let Some(sponsored) = &mut self.sponsored {
            sponsored.transaction = Some(transaction.clone());
        }
        self
    }

    /// Its id on the cluster, if that is known.
    pub fn transaction(&self) -> Option<&TxSignature> {
        self.sponsored.as_ref().map_or(Some(&self.signature), |it| it.transaction.as_ref())
    }
}

impl Cost {
    /// A network fee, and rent for an account.
    pub const fn new(fee: Lamports, rent: Lamports) -> Self {
        Self { fee, rent }
    }

    /// Fee and rent together, which is what the fee budget counts.
    pub fn total(self) -> Lamports {
        self.fee.saturating_add(self.rent)
    }
}

impl Route {
    /// The endpoint called `name`, at the scheme, host and port in `endpoint`.
    pub fn new(name: impl Into<String>, endpoint: impl Into<String>) -> Self {
        Self { name: name.into(), endpoint: endpoint.into() }
    }
}

impl Confirmation {
    /// In the block of `slot` at `cost`, as was learnt at `seen_at`.
    pub fn new(slot: u64, cost: Cost, seen_at: Timestamp) -> Self {
        Self { slot, cost, seen_at }
    }
}
