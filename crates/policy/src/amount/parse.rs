//! Reading an amount as people and models write it.

use super::respell::{malformed, respelt};
use crate::{Amount, Asset, Assets};

/// Longer than any amount, with room for spaces and commas.
pub(super) const LONGEST: usize = 80;
pub(super) const CURRENCY_SIGNS: [char; 5] = ['$', '€', '£', '¥', '◎'];

/// Why text is not an amount. Each message gives the spelling to use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AmountError {
    /// It is not a number followed by a symbol.
    #[error("must be a plain number followed by an asset, such as `{example}`")]
    #[non_exhaustive]
    Malformed {
        /// A spelling that works.
        example: String,
    },
    /// A bare number, or one with a currency sign.
    #[error("must name its asset, since a bare number or a currency sign does not: {spellings}")]
    #[non_exhaustive]
    NoAsset {
        /// The number with each known symbol.
        spellings: String,
    },
    /// The symbol is not one of the [`Assets`].
    #[error("must be in a known asset ({known}), and `{symbol}` is not one")]
    #[non_exhaustive]
    UnknownAsset {
        /// As it was written.
        symbol: String,
        /// The symbols that work.
        known: String,
    },
    /// A comma that could be a decimal point.
    #[error("must not have a comma that could be a decimal point: write {spellings}")]
    #[non_exhaustive]
    Comma {
        /// What could have been meant.
        spellings: String,
    },
    /// It would have to be rounded.
    #[error(
        "must have at most {} decimals and is never rounded: write `{below}`, for example",
        below.asset().decimals()
    )]
    #[non_exhaustive]
    TooPrecise {
        /// The nearest amount that is no larger, or the smallest that can be paid.
        below: Amount,
    },
    /// No mint can hold as much.
    #[error("must be at most `{most}`")]
    #[non_exhaustive]
    TooLarge {
        /// The largest amount of this asset.
        most: Amount,
    },
    /// It has a minus sign.
    #[error("must not be negative")]
    Negative,
    /// A payment of nothing.
    #[error("must be more than zero: the least is `{least}`")]
    #[non_exhaustive]
    Zero {
        /// The smallest amount of this asset.
        least: Amount,
    },
}

/// Reads any amount, zero included.
pub(crate) fn parse(text: &str, assets: &Assets) -> Result<Amount, AmountError> {
    let text = text.trim();
    if text.len() > LONGEST {
        return Err(malformed("", assets));
    }
    if text.starts_with(['-', '−']) {
        return Err(AmountError::Negative);
    }
    let unsigned = text.trim_matches(CURRENCY_SIGNS).trim();
    let number_end = unsigned.find(|c| !is_numeral(c)).unwrap_or(unsigned.len());
    let (number, symbol) = (&unsigned[..number_end], unsigned[number_end..].trim_start());

    if !number.contains(|c: char| c.is_ascii_digit()) {
        return Err(malformed(unsigned, assets));
    }
    if symbol.is_empty() {
        // A sign rules assets out: `250 SOL` is no spelling of `$250`.
        let sign = text.chars().find(|it| CURRENCY_SIGNS.contains(it));
        let all = assets.iter().skip(1).chain(assets.iter().take(1));
        let spellings = respelt(number, all.filter(|it| sign.is_none_or(|sign| is_of(sign, it))));
        return Err(spellings.map_or_else(
            || malformed("", assets),
            |spellings| AmountError::NoAsset { spellings },
        ));
    }
    if let Some(sign) = text.chars().find(|it| CURRENCY_SIGNS.contains(it))
        && assets.get(symbol).is_some_and(|asset| !is_of(sign, asset))
    {
        return Err(malformed(symbol, assets));
    }
    if unsigned != text || !symbol.chars().all(char::is_alphanumeric) {
        return Err(malformed(unsigned, assets));
    }
    let asset = assets.get(symbol).ok_or_else(|| AmountError::UnknownAsset {
        symbol: symbol.to_owned(),
        known: Vec::from_iter(assets.iter().map(Asset::symbol)).join(", "),
    })?;

    if has_doubtful_comma(number) {
        return Err(respelt(number, [asset]).map_or_else(
            || malformed(symbol, assets),
            |spellings| AmountError::Comma { spellings },
        ));
    }
    if number.matches('.').count() > 1 {
        return Err(malformed(symbol, assets));
    }
    scale(number, asset)
}

/// Whether `asset` is named after the currency of `sign`.
pub(super) fn is_of(sign: char, asset: &Asset) -> bool {
    let currency = match sign {
        '$' => "USD",
        '€' => "EUR",
        '£' => "GBP",
        '¥' => "JPY",
        _ => "SOL",
    };
    asset.symbol().to_ascii_uppercase().contains(currency)
}

pub(super) fn is_numeral(c: char) -> bool {
    c.is_ascii_digit() || c == '.' || c == ','
}

/// Whether a comma could be a decimal point: in `1,000`, but not in `1,000.50` or `1,000,000`.
pub(super) fn has_doubtful_comma(number: &str) -> bool {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    number.contains(',') && !has_thousands_commas(whole, fraction)
}

fn has_thousands_commas(whole: &str, fraction: &str) -> bool {
    let mut groups = whole.split(',');
    let leads_well = groups.next().is_some_and(|g| matches!(g.len(), 1..=3) && !g.starts_with('0'));
    leads_well
        && groups.all(|group| group.len() == 3)
        && !fraction.contains(',')
        && (!fraction.is_empty() || whole.matches(',').count() > 1)
}

/// `number` of `asset`, where any comma sets thousands apart.
pub(super) fn scale(number: &str, asset: &Asset) -> Result<Amount, AmountError> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let (whole, fraction) = (whole.replace(',', ""), fraction.trim_end_matches('0'));
    let decimals = usize::from(asset.decimals());
    let amount = |units| Amount::new(asset.clone(), units);
    let units: u64 = format!("0{whole}{fraction:0<decimals$.decimals$}")
        .parse()
        .map_err(|_| AmountError::TooLarge { most: amount(u64::MAX) })?;
    if fraction.len() > decimals {
        return Err(AmountError::TooPrecise { below: amount(units.max(1)) });
    }
    Ok(amount(units))
}

impl Assets {
    /// Reads an amount to pay, such as `4.02 USDC`. Nothing is rounded or guessed.
    pub fn parse_amount(&self, text: &str) -> Result<Amount, AmountError> {
        let amount = parse(text, self)?;
        if amount.units() == 0 {
            return Err(AmountError::Zero { least: Amount::new(amount.asset().clone(), 1) });
        }
        Ok(amount)
    }
}
