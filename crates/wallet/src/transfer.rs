//! What is to be paid.

use solana_sdk::pubkey::Pubkey;

use crate::Token;

/// An amount of one asset, to go to one address.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The asset, or `None` for SOL.
    pub token: Option<Token>,
    /// The amount in the asset's smallest unit.
    pub units: u64,
    /// A wallet, or a token account of the asset's mint.
    pub recipient: Pubkey,
    /// Public text for the recipient. It is then the transaction's only memo.
    pub memo: Option<String>,
    /// Addresses that the transfer names, so that the recipient can find it.
    pub references: Vec<Pubkey>,
}

impl Transfer {
    /// A transfer of `units` of `token`, or of lamports if there is no token.
    pub fn new(token: Option<Token>, units: u64, recipient: Pubkey) -> Self {
        Self { token, units, recipient, memo: None, references: Vec::new() }
    }
}
