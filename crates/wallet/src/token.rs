//! Tokens, and how their amounts read in a message.

use solana_sdk::pubkey::Pubkey;

/// An SPL Token or Token-2022 asset, as the operator configured it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Token {
    /// The unit that amounts are written with.
    pub symbol: String,
    /// The mint's address.
    pub mint: Pubkey,
    /// The decimals that the mint is expected to have.
    pub decimals: u8,
}

impl Token {
    /// Describes a token. The mint is compared with this when a transfer is quoted.
    pub fn new(symbol: impl Into<String>, mint: Pubkey, decimals: u8) -> Self {
        Self { symbol: symbol.into(), mint, decimals }
    }

    pub(crate) fn amount(&self, units: u64) -> String {
        decimal(units.into(), self.decimals, &self.symbol)
    }
}

/// Lamports as an amount of SOL. A sum of lamports may pass 64 bits.
pub(crate) fn sol(lamports: impl Into<u128>) -> String {
    decimal(lamports.into(), 9, "SOL")
}

fn decimal(units: u128, decimals: u8, symbol: &str) -> String {
    let decimals = usize::from(decimals);
    let digits = format!("{units:0width$}", width = decimals + 1);
    let (whole, fraction) = digits.split_at(digits.len() - decimals);
    match fraction.trim_end_matches('0') {
        "" => format!("{whole} {symbol}"),
        fraction => format!("{whole}.{fraction} {symbol}"),
    }
}

#[cfg(test)]
mod tests;
