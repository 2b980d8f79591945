//! Exact amounts of money.

mod parse;
mod respell;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use parse::AmountError;
pub(crate) use parse::parse;

use crate::Asset;

/// A whole number of an asset's smallest units. It prints as `4.02 USDC`, with no trailing zeros.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amount {
    asset: Asset,
    units: u64,
}

impl Amount {
    /// `units` of the smallest unit of `asset`.
    pub fn new(asset: Asset, units: u64) -> Self {
        Self { asset, units }
    }

    /// What it is an amount of.
    pub fn asset(&self) -> &Asset {
        &self.asset
    }

    /// The count of smallest units: 4020000 for `4.02 USDC`.
    pub fn units(&self) -> u64 {
        self.units
    }

    /// Whether both are as much of the same mint, whatever it was called at the time.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.units == other.units && self.asset.mint() == other.asset.mint()
    }

    /// The sum in each asset, in the order in which the assets first come. A sum stops at the most
    /// that any mint can hold.
    pub fn totals<'a>(amounts: impl IntoIterator<Item = &'a Self>) -> Vec<Self> {
        let mut totals: Vec<Self> = Vec::new();
        for amount in amounts {
            match totals.iter_mut().find(|it| it.asset.mint() == amount.asset.mint()) {
                Some(total) => total.units = total.units.saturating_add(amount.units),
                None => totals.push(amount.clone()),
            }
        }
        totals
    }

    /// Several amounts in a sentence: `40 USDC and 0.5 SOL`.
    pub fn in_words(amounts: &[Self]) -> String {
        Vec::from_iter(amounts.iter().map(Self::to_string)).join(" and ")
    }

    /// A total in this amount's asset, for showing. It stops at the most that any mint can hold.
    pub(crate) fn with_units(&self, units: u128) -> Self {
        Self::new(self.asset.clone(), u64::try_from(units).unwrap_or(u64::MAX))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = usize::from(self.asset.decimals());
        let digits = format!("{:0>width$}", self.units, width = decimals + 1);
        let (whole, fraction) = digits.split_at(digits.len() - decimals);
        let fraction = fraction.trim_end_matches('0');
        let point = if fraction.is_empty() { "" } else { "." };
        f.pad(&format!("{whole}{point}{fraction} {}", self.asset.symbol()))
    }
}

/// A network fee or account rent, in billionths of a SOL. It prints in SOL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[expect(clippy::exhaustive_structs, reason = "it is one number with its unit")]
pub struct Lamports(pub u64);

impl Lamports {
    /// The sum of both, or the most that lamports can count.
    #[must_use]
    pub fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl From<Lamports> for Amount {
    fn from(lamports: Lamports) -> Self {
        Self::new(Asset::sol(), lamports.0)
    }
}

impl fmt::Display for Lamports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Amount::from(*self).fmt(f)
    }
}

#[cfg(test)]
mod tests;
