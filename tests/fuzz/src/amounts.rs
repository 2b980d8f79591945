//! An amount is read exactly or not at all, and a refusal advises only what works and was meant.

#![no_main]

use std::sync::LazyLock;

use policy::{Address, Amount, AmountError, Asset, Assets};
use regex::Regex;

static ASSETS: LazyLock<Assets> = LazyLock::new(|| {
    let token = |(symbol, decimals)| {
        Asset::token(symbol, Address::from_bytes([decimals; 32]), decimals).unwrap()
    };
    Assets::new([("NFT2", 0), ("FINE", 19), ("USDC", 6)].map(token)).unwrap()
});
static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
    let grouped = r"[1-9][0-9]{0,2}(?:,[0-9]{3})+";
    Regex::new(&format!(r"^\s*({grouped}|[0-9]*)(?:\.([0-9]*))?\s*([A-Za-z]\w*)\s*$")).unwrap()
});
/// One number, whose thousands may be set apart.
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9.,]+(?:[\s_'][0-9]{3}[0-9.,]*)*").unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    match ASSETS.parse_amount(text) {
        Ok(amount) => {
            assert_eq!(Some(&amount), meaning(text).as_ref());
            assert_eq!(ASSETS.parse_amount(&amount.to_string()), Ok(amount));
        }
        Err(error) => check_refusal(text, &error),
    }
});

/// The same reading, by arithmetic.
fn meaning(text: &str) -> Option<Amount> {
    let parts = AMOUNT.captures(text)?;
    let asset = ASSETS.get(&parts[3])?;
    let fraction = parts.get(2).map_or("", |it| it.as_str()).trim_end_matches('0');
    let mut digits = parts[1].chars().chain(fraction.chars()).filter_map(|it| it.to_digit(10));
    let count = digits.try_fold(0_u64, |sum, it| sum.checked_mul(10)?.checked_add(it.into()))?;
    let shift = u32::from(asset.decimals()).checked_sub(fraction.len().try_into().ok()?)?;
    Some(Amount::new(asset.clone(), count.checked_mul(10_u64.pow(shift))?))
}

fn check_refusal(text: &str, error: &AmountError) {
    let message = error.to_string();
    assert!(!message.contains(char::is_control), "{message:?}");
    if matches!(error, AmountError::UnknownAsset { .. }) {
        return;
    }
    for advised in message.split('`').skip(1).step_by(2) {
        // A limit may be zero, and is read by the same code.
        let outcome = ASSETS.parse_amount(advised);
        assert!(matches!(outcome, Ok(_) | Err(AmountError::Zero { .. })), "{text:?}: {message}");
    }
    if let AmountError::Malformed { example, .. } = error {
        // Advice may leave out the zeros that end a fraction.
        let digits = |number: &str| {
            number.replace(|it: char| !it.is_ascii_digit(), "").trim_end_matches('0').to_owned()
        };
        let number = example.split(' ').next().unwrap();
        let is_own = NUMBER.find_iter(text).any(|it| digits(it.as_str()) == digits(number));
        assert!(is_own || ["2.5", "1"].contains(&number), "{text:?}: {message}");
    }
}
