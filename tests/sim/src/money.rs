//! Amounts as the simulation reckons them, apart from the code under test.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coin {
    Sol,
    Usdc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Money {
    pub(crate) coin: Coin,
    pub(crate) units: u64,
}

impl Coin {
    pub(crate) const ALL: [Self; 2] = [Self::Sol, Self::Usdc];

    /// Payments and limits are whole numbers of one step, so that limits are often met exactly.
    pub(crate) fn steps(self, steps: u64) -> Money {
        let step = match self {
            Self::Sol => 10_000_000,
            Self::Usdc => 250_000,
        };
        Money { coin: self, units: steps * step }
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (symbol, places) = match self.coin {
            Coin::Sol => ("SOL", 9),
            Coin::Usdc => ("USDC", 6),
        };
        let digits = format!("{:0>width$}", self.units, width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        let number = format!("{whole}.{fraction}");
        write!(f, "{} {symbol}", number.trim_end_matches('0').trim_end_matches('.'))
    }
}
