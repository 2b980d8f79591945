//! Sequence accounts, by which the cluster itself refuses a second transfer of one payment.
//!
//! A sequence account holds a deposit and no data. A transfer's transaction closes one and opens
//! another, and every transaction of that payment names the same two. Only one can succeed, since
//! the next finds the first account empty and the second taken.

use policy::Lamports;
use serde::{Deserialize, Serialize};

use crate::{Seed, SessionId};

/// A sequence account, and the deposit in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SequenceAccount {
    /// The seed of its address.
    pub seed: Seed,
    /// The deposit.
    pub lamports: Lamports,
}

/// What a transfer's transaction does to the wallet's sequence accounts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sequence {
    /// The account that it empties into the wallet. There is none if none was free.
    pub closes: Option<SequenceAccount>,
    /// The account that it creates.
    pub opens: SequenceAccount,
}

/// The answer to a payment that asks for a sequence account.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "whoever signs must handle every answer")]
pub enum Reservation {
    /// The payment has these until it ends or is no longer authorized.
    Granted {
        /// The account to close, unless it starts a new sequence.
        closes: Option<SequenceAccount>,
        /// A node must have reached this slot to know of that account.
        slot: u64,
        /// The seed of the account to open.
        opens: Seed,
    },
    /// Other payments have all the accounts that the wallet may have.
    Busy,
    /// The payment has moved on, and is not to be signed.
    Unwanted,
}

/// A sequence account as the ledger has it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BookedAccount {
    /// The seed of its address.
    pub seed: Seed,
    /// Its deposit. It is zero while a payment is to open it, and below zero if the ledger knows
    /// of its closing and not of its opening.
    pub lamports: i64,
    /// A node must have reached this slot to know of it.
    pub slot: u64,
    /// The payment that has reserved it, and the account that this one is to open.
    pub taker: Option<(SessionId, Seed)>,
    /// Whether its deposit is being taken back.
    pub is_reclaimed: bool,
}

impl SequenceAccount {
    /// The account of `seed`, holding `lamports`.
    pub fn new(seed: Seed, lamports: Lamports) -> Self {
        Self { seed, lamports }
    }
}

impl Sequence {
    /// Closes `closes`, if there is one, and opens `opens`.
    pub fn new(closes: Option<SequenceAccount>, opens: SequenceAccount) -> Self {
        Self { closes, opens }
    }

    /// What it adds to the wallet's deposits.
    pub fn deposit(&self) -> Lamports {
        let returned = self.closes.as_ref().map_or(0, |closed| closed.lamports.0);
        Lamports(self.opens.lamports.0.saturating_sub(returned))
    }

    /// The account by which it is reserved.
    pub(crate) fn reserved(&self) -> &Seed {
        &self.closes.as_ref().unwrap_or(&self.opens).seed
    }
}

impl BookedAccount {
    /// The account, if it should exist.
    pub fn open(&self) -> Option<SequenceAccount> {
        let lamports = u64::try_from(self.lamports).ok().filter(|&lamports| lamports > 0)?;
        Some(SequenceAccount::new(self.seed.clone(), Lamports(lamports)))
    }
}
