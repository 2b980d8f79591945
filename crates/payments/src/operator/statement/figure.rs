//! An amount that may be below zero.

use std::fmt;

use policy::{Amount, Asset};
use serde::{Serialize, Serializer};

/// A sum or a difference of amounts. It prints, and serializes, as `-1.5 USDC`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Figure {
    asset: Asset,
    units: i128,
}

impl Figure {
    pub(super) fn new(asset: &Asset, units: i128) -> Self {
        Self { asset: asset.clone(), units }
    }

    /// The count of the asset's smallest units.
    pub fn units(&self) -> i128 {
        self.units
    }

    /// It without its unit: `-1.5`.
    pub fn number(&self) -> String {
        let size = u64::try_from(self.units.unsigned_abs()).unwrap_or(u64::MAX);
        let amount = Amount::new(self.asset.clone(), size).to_string();
        format!(
            "{}{}",
            if self.units < 0 { "-" } else { "" },
            amount.split(' ').next().unwrap_or_default()
        )
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{} {}", self.number(), self.asset.symbol()))
    }
}

impl Serialize for Figure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
