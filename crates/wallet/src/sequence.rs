//! Sequence accounts: how the cluster itself refuses a second transfer of one payment.
//!
//! Such an account is at an address that comes from the wallet and a seed, and holds the rent
//! minimum and no data. A transaction empties one into the wallet and creates another before it
//! transfers. A second transaction with the same seeds fails, since the account that it would
//! create exists. So the two accounts say whether the payment was made, with no history.

use errors_core::{ErrorCode, ToolChainError};
use solana_sdk::hash::hashv;
use solana_sdk::instruction::Instruction;
use solana_sdk::pubkey::Pubkey;
use solana_system_interface::instruction::{create_account_with_seed, transfer_with_seed};
use solana_system_interface::program::ID as SYSTEM_PROGRAM;

use crate::accounts::Accounts;

/// A sequence account, and what it holds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SequenceAccount {
    /// At most 32 bytes. Until a transaction shows it, nobody else must be able to guess it, or
    /// they could stop that transaction by funding the address.
    pub seed: String,
    /// Its balance.
    pub lamports: u64,
}

/// The sequence accounts that a transaction closes and opens.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sequence {
    /// There is none for the first transaction of a sequence.
    pub closes: Option<SequenceAccount>,
    /// The one that it creates.
    pub opens: SequenceAccount,
}

/// The addresses of a [`Sequence`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Addresses {
    pub(crate) closes: Option<Pubkey>,
    pub(crate) opens: Pubkey,
}

/// What a transaction's two sequence accounts say of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Position {
    /// No transaction with these seeds has succeeded.
    Before,
    /// One has.
    After,
    /// Both exist or neither does, so another transaction has touched them.
    Disturbed,
}

/// Marks the error of a transfer whose sequence accounts are not as its caller believes.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct SequenceMoved;

impl SequenceAccount {
    /// The account of `seed`, holding `lamports`.
    pub fn new(seed: impl Into<String>, lamports: u64) -> Self {
        Self { seed: seed.into(), lamports }
    }

    pub(crate) fn close(&self, payer: &Pubkey) -> Instruction {
        let (from, seed) = (address(payer, &self.seed), self.seed.clone());
        transfer_with_seed(&from, payer, seed, &SYSTEM_PROGRAM, payer, self.lamports)
    }
}

impl Sequence {
    /// Closes `closes`, if there is one, and opens `opens`.
    pub fn new(closes: Option<SequenceAccount>, opens: SequenceAccount) -> Self {
        Self { closes, opens }
    }

    pub(crate) fn addresses(&self, payer: &Pubkey) -> Addresses {
        let closes = self.closes.as_ref().map(|it| address(payer, &it.seed));
        Addresses { closes, opens: address(payer, &self.opens.seed) }
    }

    pub(crate) fn instructions(&self, payer: &Pubkey) -> impl Iterator<Item = Instruction> {
        let SequenceAccount { seed, lamports } = &self.opens;
        let next = address(payer, seed);
        let open =
            create_account_with_seed(payer, &next, payer, seed, *lamports, 0, &SYSTEM_PROGRAM);
        self.closes.iter().map(|account| account.close(payer)).chain([open])
    }
}

impl Addresses {
    /// In the order in which a transaction passes through them, so that reading them one after the
    /// other cannot miss the deposit.
    pub(crate) fn both(self) -> impl Iterator<Item = Pubkey> {
        self.closes.into_iter().chain([self.opens])
    }

    pub(crate) fn position(self, accounts: &Accounts) -> Position {
        let exists = |address| accounts.get(&address).is_some();
        match (self.closes.map(exists), exists(self.opens)) {
            (None | Some(true), false) => Position::Before,
            (None | Some(false), true) => Position::After,
            _ => Position::Disturbed,
        }
    }
}

impl From<SequenceMoved> for ToolChainError {
    fn from(marker: SequenceMoved) -> Self {
        let message = "Another transaction of this wallet has used the payment's sequence account";
        Self::new(ErrorCode::TransactionFailed, message).with_extension(marker)
    }
}

pub(crate) fn address(payer: &Pubkey, seed: &str) -> Pubkey {
    hashv(&[payer.as_ref(), seed.as_bytes(), SYSTEM_PROGRAM.as_ref()]).to_bytes().into()
}
