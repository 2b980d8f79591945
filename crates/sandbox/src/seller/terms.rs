//! What a seller asks for one thing.

use solana_sdk::pubkey::Pubkey;

use crate::genesis::USDC_MINT;

/// A price, and the memo that its payment must carry.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Terms {
    pub(super) units: u64,
    pub(super) mint: Pubkey,
    pub(super) memo: Option<String>,
    pub(super) protocol: Protocol,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    X402,
    Mpp { is_sponsored: bool },
}

impl Terms {
    /// A price in base units of USDC, so 10,000 is 0.01. The payer chooses the memo.
    pub fn new(units: u64) -> Self {
        Self { units, mint: USDC_MINT, memo: None, protocol: Protocol::X402 }
    }

    /// Asks by MPP's `charge` in place of x402. Unless `is_sponsored`, the buyer pays the fee.
    pub fn by_mpp(self, is_sponsored: bool) -> Self {
        Self { protocol: Protocol::Mpp { is_sponsored }, ..self }
    }

    /// Requires this very memo.
    pub fn with_memo(self, memo: impl Into<String>) -> Self {
        Self { memo: Some(memo.into()), ..self }
    }

    /// Asks for another token. The seller has an account for it only if the caller makes one.
    pub fn with_mint(self, mint: Pubkey) -> Self {
        Self { mint, ..self }
    }
}
