//! A transaction that was sent, and what can become of it.

use solana_sdk::hash::Hash;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;

use crate::sequence::Addresses;
use crate::{Commitment, Level, Sequence, Status};

/// What must be remembered of a signed transaction to learn its outcome.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sent {
    /// Our signature, which is the transaction's id unless it is sponsored.
    pub signature: Signature,
    /// Our address, whose history has the transaction if it lands.
    pub payer: Pubkey,
    /// The block height after which its blockhash expires.
    pub last_valid_block_height: u64,
    /// The slot at which its blockhash was read.
    pub slot: u64,
    /// The genesis hash of the cluster that it was signed for.
    pub genesis: Hash,
    /// Where to look for it, if a seller submits it.
    pub watch: Option<Watch>,
    pub(crate) sequence: Option<Addresses>,
}

/// Where to look for a transaction that a seller submits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Watch {
    /// Our token account, or for SOL our address, whose history has the transaction if it lands.
    pub account: Pubkey,
    /// The id that the sponsor gave. If it has landed, so has the payment, so it must have passed
    /// [`is_id_of`](crate::is_id_of). If not, that proves nothing: a message has many valid ids.
    pub claimed: Option<Signature>,
    /// What that account held before it was signed.
    pub balance: Option<Balance>,
}

/// What an account held at one moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Balance {
    /// In the asset's smallest unit.
    pub units: u64,
    /// The slot at which it was read.
    pub slot: u64,
}

impl Balance {
    /// `units`, as read at `slot`.
    pub fn new(units: u64, slot: u64) -> Self {
        Self { units, slot }
    }
}

impl Watch {
    /// `claimed` must have passed [`is_id_of`](crate::is_id_of).
    pub fn new(account: Pubkey, claimed: Option<Signature>) -> Self {
        Self { account, claimed, balance: None }
    }

    /// Without a balance, it takes two providers to show that the transaction never landed.
    #[must_use]
    pub fn with_balance(self, balance: Option<Balance>) -> Self {
        Self { balance, ..self }
    }
}

impl Sent {
    /// Rebuilds what [`Signed::sent`](crate::Signed::sent) gave, from storage.
    pub fn new(
        signature: Signature,
        payer: Pubkey,
        last_valid_block_height: u64,
        slot: u64,
        genesis: Hash,
    ) -> Self {
        Self {
            signature,
            payer,
            last_valid_block_height,
            slot,
            genesis,
            watch: None,
            sequence: None,
        }
    }

    /// Names its sequence accounts. Without them, it takes two providers to show that the
    /// transaction never landed.
    #[must_use]
    pub fn with_sequence(self, sequence: &Sequence) -> Self {
        Self { sequence: Some(sequence.addresses(&self.payer)), ..self }
    }

    /// Marks it as sponsored.
    #[must_use]
    pub fn with_watch(self, watch: Watch) -> Self {
        Self { watch: Some(watch), ..self }
    }

    /// The id that it is expected to have on the cluster, if any is known.
    pub(crate) fn id(&self) -> Option<Signature> {
        self.watch.map_or(Some(self.signature), |watch| watch.claimed)
    }
}

/// What became of a transaction. Only `Settled`, `Failed` and `Dead` are final.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "a caller that handles money must match every case")]
pub enum TxOutcome {
    /// It has not been seen, and may still land.
    Unseen,
    /// It is in a block that is below the commitment, or it failed in one that is not finalized.
    Seen(Status),
    /// The money moved.
    #[non_exhaustive]
    Settled {
        /// The slot of its block.
        slot: u64,
        /// Its id on the cluster.
        transaction: Signature,
        /// Whether that block is finalized.
        is_final: bool,
        /// Whether only its sequence accounts show it, so that there may never be a receipt.
        is_inferred: bool,
    },
    /// It failed in a finalized block. The fee was paid, and nothing else moved.
    #[non_exhaustive]
    Failed {
        /// The slot of its block.
        slot: u64,
        /// Its id on the cluster.
        transaction: Signature,
        /// The cluster's error, readable.
        reason: String,
    },
    /// It did not land and never can. Nothing was paid.
    Dead,
    /// It can no longer land on any endpoint's cluster, and none can tell whether it did. One may
    /// be able to later.
    #[non_exhaustive]
    Undecidable {
        /// What stands in the way.
        reason: Indeterminate,
    },
}

/// Why a missing status is not proof.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Indeterminate {
    /// The node's history starts after the transaction was signed.
    #[error("the node no longer has the blocks in which the transaction could have landed")]
    HistoryPruned,
    /// No node has the genesis hash that the transaction was signed for.
    #[error("the node has been reset or replaced since the transaction was signed")]
    NodeReset,
    /// It has expired, and the node that could say whether it landed has yet to catch up.
    #[error("the transaction has expired, and the node that could say if it landed is far behind")]
    NodeBehind,
    /// Only an archive says that it is absent, and the endpoint that could confirm it did not.
    #[error("one endpoint has no record of the transaction, and no other could confirm that")]
    Unconfirmed,
    /// The node refuses a request that the proof needs.
    #[error("the transaction has expired, and the node refuses to search its history")]
    HistoryRefused,
    /// The node's history of our account does not reach back past the transaction.
    #[error("the node does not show the wallet's history from before the transaction")]
    NoAddressHistory,
    /// Some transactions that could be it cannot be listed or read.
    #[error("part of the wallet's history could not be read")]
    HistoryIncomplete,
    /// Our token account's balance has changed by something that the node's history lacks.
    #[error("the wallet's balance has changed in a way that the node's history does not explain")]
    Unbalanced,
    /// Its sequence accounts are not as it, alone, would have left them.
    #[error(
        "a transaction that the ledger lacks has touched its sequence accounts, which `bursar \
         ledger recover` may find"
    )]
    SequenceDisturbed,
}

impl Status {
    /// What this means for a payment that settles at `commitment`.
    pub(crate) fn outcome(&self, commitment: Commitment) -> TxOutcome {
        let settles_at = match commitment {
            Commitment::Confirmed => Level::Confirmed,
            Commitment::Finalized => Level::Finalized,
        };
        let Self { slot, transaction, is_inferred, .. } = *self;
        let is_final = self.level == Level::Finalized;
        match &self.error {
            None if self.level >= settles_at => {
                TxOutcome::Settled { slot, transaction, is_final, is_inferred }
            }
            // Until a failure is finalized, the same bytes can still succeed on another fork.
            Some(reason) if is_final => {
                TxOutcome::Failed { slot, transaction, reason: reason.clone() }
            }
            _ => TxOutcome::Seen(self.clone()),
        }
    }
}
