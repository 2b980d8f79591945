//! What to write in place of text that is not an amount. A model copies it into its next call, so
//! it must be accepted there, and must not be a number that nobody wrote.

use super::parse::{CURRENCY_SIGNS, LONGEST, has_doubtful_comma, is_numeral, scale};
use crate::{AmountError, Asset, Assets};

/// Each way to write `number` in one of `assets`, for a message. `None` if there is none.
pub(super) fn respelt<'a>(
    number: &str,
    assets: impl IntoIterator<Item = &'a Asset>,
) -> Option<String> {
    let all = assets.into_iter().flat_map(|asset| spellings(number, asset));
    all.map(|spelling| format!("`{spelling}`")).reduce(|list, next| format!("{list} or {next}"))
}

/// The example keeps the writer's own number and asset when the text is only those two.
pub(super) fn malformed(text: &str, assets: &Assets) -> AmountError {
    let symbol: String = text.chars().filter(|c| c.is_alphabetic()).collect();
    let named = assets.get(&symbol);
    let own = named.zip(only_number(text)).map(|(asset, number)| spellings(&number, asset));
    let example = match own.as_deref() {
        Some([only]) => only.clone(),
        _ => any_amount_of(named.or(assets.iter().last()).unwrap_or(&Asset::sol())),
    };
    AmountError::Malformed { example }
}

/// One whole token is an amount of every asset, whatever its decimals.
fn any_amount_of(asset: &Asset) -> String {
    spellings("2.5", asset).pop().unwrap_or_else(|| format!("1 {}", asset.symbol()))
}

/// The number in `text`, unless there are several, as in `1/2`, or a sign changes its meaning, as
/// in `5%`. `1 000` is one.
fn only_number(text: &str) -> Option<String> {
    let span = text
        .trim_matches(|c: char| {
            c.is_alphabetic() || c.is_whitespace() || CURRENCY_SIGNS.contains(&c)
        })
        .trim_end_matches(['.', ',']);
    let groups = Vec::from_iter(span.split(|c: char| c.is_whitespace() || matches!(c, '_' | '\'')));
    let is_thousands = |group: &&str| group.bytes().take_while(u8::is_ascii_digit).count() == 3;
    let number = groups.concat();
    (number.chars().all(is_numeral) && groups.iter().skip(1).all(is_thousands)).then_some(number)
}

/// The amounts of `asset` that `number` could mean, each written so that it is accepted.
fn spellings(number: &str, asset: &Asset) -> Vec<String> {
    let is_number =
        |it: &String| it.contains(|c: char| c.is_ascii_digit()) && it.matches('.').count() < 2;
    let exact = readings(number).into_iter().filter(|it| is_number(it) && scale(it, asset).is_ok());
    exact.map(|it| format!("{it} {}", asset.symbol())).filter(|it| it.len() <= LONGEST).collect()
}

/// The numbers that `number` could mean, with no comma that is in doubt.
fn readings(number: &str) -> Vec<String> {
    let as_separator = number.replace(',', "");
    match number.rsplit_once(',') {
        _ if !has_doubtful_comma(number) => vec![number.to_owned()],
        // Of several commas, none is a decimal point.
        Some((whole, last)) if whole.contains(',') && !last.contains('.') => {
            Vec::from_iter((last.len() == 3).then_some(as_separator))
        }
        Some((whole, fraction)) if !fraction.contains('.') => {
            let as_point = format!("{}.{fraction}", whole.replace('.', ""));
            if fraction.len() == 3 && !whole.contains('.') && !whole.starts_with('0') {
                let as_point = as_point.trim_end_matches('0').trim_end_matches('.');
                vec![as_separator, as_point.to_owned()]
            } else {
                vec![as_point]
            }
        }
        _ => vec![as_separator],
    }
}
