//! Checking and pricing a transfer, before anything is built.

mod reading;
use solana_sdk::pubkey::Pubkey;

pub(crate) use self::reading::{Payer, quote_on};
use crate::{Allowance, Sequence, SequenceAccount, Token, Transfer, fees};

/// A transfer that passed the checks on its asset and recipient, with its costs at that moment.
#[derive(Debug, Clone)]
pub struct Quote {
    pub(crate) payer: Pubkey,
    pub(crate) transfer: Transfer,
    pub(crate) route: Option<TokenRoute>,
    /// Micro-lamports for a compute unit.
    pub(crate) price: u64,
    pub(crate) max_price: u64,
    pub(crate) payer_lamports: u64,
    /// The least SOL that the payer may be left with, other than none.
    pub(crate) reserve: u64,
    /// What the transfer adds to the payer's sequence accounts.
    pub(crate) deposit: u64,
    pub(crate) sequence: Option<Sequence>,
    /// A node must have reached this slot to know of the account that is closed.
    pub(crate) sequence_slot: u64,
    /// The slot at which the balances were read.
    pub(crate) slot: u64,
    /// Who pays the fee, if the payer does not.
    pub(crate) sponsor: Option<Pubkey>,
    /// The compute limit, if a seller's memo may take more than a transfer's own does.
    pub(crate) most_units: Option<u32>,
}

/// The accounts that a token moves between.
#[derive(Debug, Clone)]
pub(crate) struct TokenRoute {
    pub(crate) token: Token,
    pub(crate) program: Pubkey,
    pub(crate) source: Pubkey,
    pub(crate) source_units: u64,
    /// Present if the source is a treasury's.
    pub(crate) allowance: Option<Allowance>,
    pub(crate) destination: Pubkey,
    pub(crate) payee: Pubkey,
    /// Zero if the destination exists.
    pub(crate) rent: u64,
    /// Whether the destination takes only transfers that come right after a memo.
    pub(crate) requires_memo: bool,
}

impl Quote {
    /// What was quoted.
    pub fn transfer(&self) -> &Transfer {
        &self.transfer
    }

    /// Who gets the money: the recipient, or its owner if the recipient is a token account.
    pub fn payee(&self) -> Pubkey {
        self.route.as_ref().map_or(self.transfer.recipient, |route| route.payee)
    }

    /// The token account that is credited, whether or not it exists yet. `None` for SOL.
    pub fn token_account(&self) -> Option<Pubkey> {
        self.route.as_ref().map(|route| route.destination)
    }

    /// The fee, in lamports, of a transaction prepared from this quote.
    pub fn fee(&self) -> u64 {
        self.fee_at(self.price)
    }

    /// The most that the fee can be under a later quote with no more rent, in lamports.
    pub fn max_fee(&self) -> u64 {
        self.fee_at(self.max_price)
    }

    fn fee_at(&self, price: u64) -> u64 {
        if self.sponsor.is_some() { 0 } else { fees::fee(self.compute_units(), price) }
    }

    /// The quote for replacing a transaction that offered `lost_fee` and did not land. It offers
    /// at least twice that one's priority price, within the cap.
    #[must_use]
    pub fn outbidding(self, lost_fee: u64) -> Self {
        let raised = fees::raised_price(self.compute_units(), lost_fee);
        Self { price: self.price.max(raised).min(self.max_price), ..self }
    }

    /// The lamports it takes to create the recipient's token account, or zero if none is needed.
    pub fn rent(&self) -> u64 {
        self.route.as_ref().map_or(0, |route| route.rent)
    }

    /// The least SOL that an account can hold, in lamports. It is also the size of a deposit.
    pub fn reserve(&self) -> u64 {
        self.reserve
    }

    /// The lamports that it puts into a new sequence account, beyond what it takes out of one.
    pub fn deposit(&self) -> u64 {
        self.deposit
    }

    /// The quote for a payer that has no sequence account free, and so pays a deposit.
    #[must_use]
    pub fn with_deposit(self) -> Self {
        Self { deposit: self.reserve, ..self }
    }

    /// The quote for a transaction that opens the sequence account of the seed `opens`. It closes
    /// `closes`, which was open by `slot`.
    #[must_use]
    pub fn with_sequence(self, closes: Option<SequenceAccount>, slot: u64, opens: &str) -> Self {
        let deposit = self.reserve.saturating_sub(closes.as_ref().map_or(0, |it| it.lamports));
        let sequence = Some(Sequence::new(closes, SequenceAccount::new(opens, self.reserve)));
        Self { deposit, sequence, sequence_slot: slot, ..self }
    }

    /// What it does to the payer's sequence accounts, if it has been [given some](Self::with_sequence).
    pub fn sequence(&self) -> Option<&Sequence> {
        self.sequence.as_ref()
    }

    /// How many deposits the SOL that is left after the transfer would pay for.
    pub fn spare_deposits(&self) -> u64 {
        let amount = if self.route.is_none() { self.transfer.units } else { 0 };
        let spare = self.payer_lamports.saturating_sub(amount).saturating_sub(self.rent());
        spare.checked_div(self.reserve).unwrap_or(u64::MAX)
    }

    pub(crate) fn compute_units(&self) -> u32 {
        let transfer = if self.route.is_some() { fees::TOKEN_TRANSFER_UNITS } else { 0 };
        let create = if self.rent() > 0 { fees::CREATE_ACCOUNT_UNITS } else { 0 };
        let memo = self.transfer.memo.as_deref().map_or(0, fees::memo_units);
        self.most_units.unwrap_or(fees::BASE_UNITS + transfer + create + memo)
    }

    /// Whose tokens it pays, if they are not the payer's own.
    pub fn treasury(&self) -> Option<Pubkey> {
        Some(self.route.as_ref()?.allowance?.treasury)
    }

    pub(crate) fn paid_by(&self) -> Payer {
        Payer { wallet: self.payer, treasury: self.treasury(), max_price: self.max_price }
    }
}
