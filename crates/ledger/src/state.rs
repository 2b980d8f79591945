//! The states of a payment, each with the facts that belong to it.

use std::fmt;

use errors_core::{Effect, ToolChainError};
use policy::{Lamports, Timestamp};
use serde::{Deserialize, Serialize};

use crate::TxSignature;

/// Where a payment stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// Allowed and held. Nothing is signed.
    Ready {
        /// It can be signed only while there is one.
        wish: Option<Wish>,
    },
    /// Signed bytes are stored and may have left.
    Submitted {
        /// The only attempt that can still land.
        attempt: Attempt,
    },
    /// Paid.
    Settled {
        /// The attempt that landed.
        attempt: Attempt,
        /// What it really cost.
        landing: Landing,
    },
    /// Its transaction landed with an error. The fee was paid and the amount was not.
    Reverted {
        /// The attempt that landed.
        attempt: Attempt,
        /// What it really cost.
        landing: Landing,
        /// What the agent is told.
        error: ToolChainError,
    },
    /// It could not be made, and nothing landed.
    Failed {
        /// What the agent is told.
        error: ToolChainError,
    },
    /// It was not signed in time, or every attempt is proven dead.
    Expired,
    /// Called off before it was signed.
    Cancelled,
}

/// A [`State`] by its public name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// May be signed.
    Ready,
    /// Signed, and not decided.
    Submitted,
    /// Paid.
    Settled,
    /// Not paid, because of an error.
    Failed,
    /// Not paid, because time ran out.
    Expired,
    /// Not paid, by choice.
    Cancelled,
}

/// The calls that have authorized a payment and have not been told that nothing came of it.
///
/// A call that fails takes its own wish back, and only the last to do so may say that the payment
/// cannot be made. The wish of a call that died stands, and a reconciler carries it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wish {
    /// How many calls.
    pub calls: u32,
    /// When the latest was made.
    pub at: Timestamp,
}

/// One signed transaction. Its bytes are kept apart: see [`Ledger::signed_bytes`].
///
/// [`Ledger::signed_bytes`]: crate::Ledger::signed_bytes
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// Its id on the cluster.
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
}

/// What a payment costs beyond its amount.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// The network's fee.
    pub fee: Lamports,
    /// The rent for creating the recipient's token account.
    pub rent: Lamports,
}

/// An RPC endpoint, without anything secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    /// Its configured name.
    pub name: String,
    /// Its scheme, host and port.
    pub endpoint: String,
}

/// The cluster's word that a transaction is in a block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landing {
    /// The block's slot.
    pub slot: u64,
    /// What was paid.
    pub cost: Cost,
    /// When Bursar learnt of it.
    pub seen_at: Timestamp,
}

impl State {
    /// Its public name.
    pub fn status(&self) -> Status {
        match self {
            Self::Ready { .. } => Status::Ready,
            Self::Submitted { .. } => Status::Submitted,
            Self::Settled { .. } => Status::Settled,
            Self::Reverted { .. } | Self::Failed { .. } => Status::Failed,
            Self::Expired => Status::Expired,
            Self::Cancelled => Status::Cancelled,
        }
    }

    /// Whether the payment has yet to end. A live payment has a hold.
    pub fn is_live(&self) -> bool {
        matches!(self, Self::Ready { .. } | Self::Submitted { .. })
    }

    /// Whether the amount has moved, or may yet without another call.
    pub fn effect(&self) -> Effect {
        match self {
            Self::Ready { wish: Some(_) } | Self::Submitted { .. } => Effect::Unknown,
            Self::Settled { .. } => Effect::Applied,
            Self::Ready { wish: None }
            | Self::Reverted { .. }
            | Self::Failed { .. }
            | Self::Expired
            | Self::Cancelled => Effect::None,
        }
    }

    /// The attempt that landed or still can.
    pub fn attempt(&self) -> Option<&Attempt> {
        match self {
            Self::Submitted { attempt }
            | Self::Settled { attempt, .. }
            | Self::Reverted { attempt, .. } => Some(attempt),
            Self::Ready { .. } | Self::Failed { .. } | Self::Expired | Self::Cancelled => None,
        }
    }

    /// Why the cluster cannot decide it, if it is waiting for the operator.
    pub fn doubt(&self) -> Option<&str> {
        self.attempt().filter(|_| self.is_live())?.doubt.as_deref()
    }

    /// Where its transaction landed, with or without an error.
    pub fn landing(&self) -> Option<&Landing> {
        match self {
            Self::Settled { landing, .. } | Self::Reverted { landing, .. } => Some(landing),
            _ => None,
        }
    }

    /// What the audit log calls a change from this state to `next`.
    pub(crate) fn event(&self, next: &Self) -> &'static str {
        let calls = |wish: &Option<Wish>| wish.map_or(0, |wish| wish.calls);
        match (self, next) {
            (Self::Ready { wish: old }, Self::Ready { wish }) if calls(wish) < calls(old) => {
                "withdrawn"
            }
            (_, Self::Ready { .. }) => "authorized",
            (_, Self::Submitted { attempt }) if attempt.doubt.is_some() => "undecidable",
            _ => next.status().as_str(),
        }
    }

    /// Whether `next` may follow without a new signature. Nothing follows a final state.
    pub(crate) fn may_become(&self, next: &Self) -> bool {
        match (self, next) {
            (Self::Ready { .. }, Self::Ready { .. } | Self::Cancelled) => true,
            (_, Self::Failed { .. } | Self::Expired) => self.is_live(),
            (Self::Submitted { attempt }, _) => next.attempt().is_some_and(|same| {
                (&same.signature, same.cost) == (&attempt.signature, attempt.cost)
            }),
            _ => false,
        }
    }
}

impl Status {
    /// As agents see it: `settled`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Submitted => "submitted",
            Self::Settled => "settled",
            Self::Failed => "failed",
            Self::Expired => "expired",
            Self::Cancelled => "cancelled",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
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
        }
    }
}

impl Cost {
    /// Fee and rent together, which is what the fee budget counts.
    pub fn total(self) -> Lamports {
        self.fee.saturating_add(self.rent)
    }
}
