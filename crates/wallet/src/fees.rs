//! What a transfer pays the network.

const SIGNATURE_LAMPORTS: u64 = 5_000;
/// The least that is offered for a transfer whose last transaction did not land.
const LEAST_RAISED_PRICE: u64 = 10_000;

/// The memo program's cost grows with the text, so the text is bounded.
pub(crate) const MAX_MEMO_BYTES: usize = 64;
/// The longest memo, a system transfer and the compute budget instructions.
pub(crate) const BASE_UNITS: u32 = 40_000;
pub(crate) const TOKEN_TRANSFER_UNITS: u32 = 20_000;
/// Creating an account includes a search for its address, whose length is a matter of luck.
pub(crate) const CREATE_ACCOUNT_UNITS: u32 = 80_000;

/// The memo program's cost for a memo of the recipient's. It looks up each character outside ASCII
/// in Unicode's tables.
pub(crate) fn memo_units(memo: &str) -> u32 {
    memo.chars().map(|it| if it.is_ascii() { 500 } else { 28_000 }).sum()
}

/// A price that would have got into three recent blocks out of four.
pub(crate) fn price(recent: impl Iterator<Item = u64>) -> u64 {
    let mut recent: Vec<u64> = recent.collect();
    recent.sort_unstable();
    recent.get(recent.len() * 3 / 4).copied().unwrap_or(0)
}

/// Twice the price that made up `lost_fee`, for a transaction of as many units.
pub(crate) fn raised_price(units: u32, lost_fee: u64) -> u64 {
    let priority = lost_fee.saturating_sub(SIGNATURE_LAMPORTS);
    (priority.saturating_mul(2_000_000) / u64::from(units)).max(LEAST_RAISED_PRICE)
}

/// The whole fee in lamports. The network charges for the units requested, not those used.
pub(crate) fn fee(units: u32, price: u64) -> u64 {
    SIGNATURE_LAMPORTS + u64::from(units).saturating_mul(price).div_ceil(1_000_000)
}
