//! The things that can be paid with.

use serde::{Deserialize, Serialize};

use crate::{Address, Meter};

/// SOL, or a token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asset {
    symbol: String,
    mint: Option<Address>,
    decimals: u8,
}

/// The assets that amounts may be written in. SOL is always one of them.
#[derive(Clone, Debug)]
pub struct Assets(Vec<Asset>);

/// An asset that cannot be told apart from another, or written in an amount.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AssetError {
    /// The symbol could not be told from the number before it.
    #[error("must be a letter followed by at most 15 letters or digits")]
    Symbol,
    /// One whole token would not fit in 64 bits.
    #[error("must have at most 19 decimals")]
    Decimals,
    /// Limits on one of the two would not bind the other.
    #[error("`{symbol}` has the same symbol or mint as `{twin}`")]
    #[non_exhaustive]
    Duplicate {
        /// The symbol of the one that was to be added.
        symbol: String,
        /// The symbol of the one that was there.
        twin: String,
    },
}

impl Asset {
    /// The native coin.
    pub fn sol() -> Self {
        Self { symbol: "SOL".to_owned(), mint: None, decimals: 9 }
    }

    /// The token of `mint`, written as `symbol`.
    pub fn token(symbol: &str, mint: Address, decimals: u8) -> Result<Self, AssetError> {
        let is_symbol = symbol.len() <= 16
            && symbol.starts_with(|c: char| c.is_ascii_alphabetic())
            && symbol.chars().all(|c| c.is_ascii_alphanumeric());
        if !is_symbol {
            return Err(AssetError::Symbol);
        }
        if decimals > 19 {
            return Err(AssetError::Decimals);
        }
        Ok(Self { symbol: symbol.to_owned(), mint: Some(mint), decimals })
    }

    /// The unit that follows the number in an amount.
    pub fn symbol(&self) -> &str {
        &self.symbol
    }

    /// The token's mint. SOL has none.
    pub fn mint(&self) -> Option<Address> {
        self.mint
    }

    /// How many digits an amount may have after the point.
    pub fn decimals(&self) -> u8 {
        self.decimals
    }

    /// What limits on this asset measure. It follows the mint, so renaming resets no budget.
    pub fn meter(&self) -> Meter {
        self.mint.map_or(Meter::Sol, Meter::Token)
    }
}

impl Assets {
    /// SOL and `tokens`.
    pub fn new(tokens: impl IntoIterator<Item = Asset>) -> Result<Self, AssetError> {
        tokens.into_iter().try_fold(Self(vec![Asset::sol()]), |mut assets, token| {
            assets.add(token)?;
            Ok(assets)
        })
    }

    /// Adds a token, unless its symbol or mint is taken.
    pub fn add(&mut self, token: Asset) -> Result<(), AssetError> {
        let twin = self.get(&token.symbol).or_else(|| self.iter().find(|a| a.mint == token.mint));
        if let Some(twin) = twin {
            return Err(AssetError::Duplicate { symbol: token.symbol, twin: twin.symbol.clone() });
        }
        self.0.push(token);
        Ok(())
    }

    /// The asset written as `symbol`, in any letter case.
    pub fn get(&self, symbol: &str) -> Option<&Asset> {
        self.iter().find(|asset| asset.symbol.eq_ignore_ascii_case(symbol))
    }

    /// Every asset, SOL first.
    pub fn iter(&self) -> impl Iterator<Item = &Asset> {
        self.0.iter()
    }
}

/// SOL alone.
impl Default for Assets {
    fn default() -> Self {
        Self(vec![Asset::sol()])
    }
}

#[cfg(test)]
impl Assets {
    pub(crate) fn with_usdc() -> Self {
        Self::new([Asset::token("USDC", Address::from_bytes([7; 32]), 6).unwrap()]).unwrap()
    }
}

#[cfg(test)]
mod tests;
