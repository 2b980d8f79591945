//! Reading the parts that the offers of every protocol have.

use errors_core::excerpt;
use serde_json::{Map, Value};

use crate::object::Object;
use crate::problem::Problem;
use crate::quoting::{MAX_SHOWN_CHARS, quoted};
use crate::wire::base58;

pub(crate) fn malformed(part: &'static str, fault: impl Into<String>) -> Problem {
    Problem::Malformed { part, fault: fault.into() }
}

pub(crate) fn string(object: &Object, key: &str, part: &'static str) -> Result<String, Problem> {
    let json = object.raw(key).ok_or_else(|| malformed(part, "is missing"))?;
    object.text(key).ok_or_else(|| malformed(part, format!("{} is not a string", quoted(json))))
}

pub(crate) fn address(object: &Object, key: &str, part: &'static str) -> Result<[u8; 32], Problem> {
    let text = string(object, key, part)?;
    base58(&text).ok_or_else(|| malformed(part, format!("{} is not an address", quoted(&text))))
}

pub(crate) fn units(object: &Object, key: &str) -> Result<u64, Problem> {
    let text = string(object, key, "amount")?;
    let digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let fault = match text.parse() {
        _ if !digits => "is not a whole number of base units",
        Err(_) => "is more than a token account can hold",
        Ok(0) => "is zero",
        Ok(units) => return Ok(units),
    };
    Err(malformed("amount", format!("{} {fault}", quoted(&text))))
}

pub(crate) fn memo(
    object: &Object,
    key: &str,
    most_bytes: usize,
) -> Result<Option<String>, Problem> {
    if object.raw(key).is_none() {
        return Ok(None);
    }
    let memo = string(object, key, "memo")?;
    match memo.len() {
        // Sellers take an empty memo for none.
        0 => Ok(None),
        n if n <= most_bytes => Ok(Some(memo)),
        n => Err(malformed("memo", format!("has {n} bytes, and the limit is {most_bytes}"))),
    }
}

/// A split pays others than the recipient, whom the policy has not judged.
pub(crate) fn check_unsplit(object: &Object) -> Result<(), Problem> {
    match object.raw("splits").is_none() || object.items("splits").is_some_and(|it| it.is_empty()) {
        true => Ok(()),
        false => Err(Problem::Needs("a payment split between recipients".to_owned())),
    }
}

/// An offer's parts, cut short. What it does not say is `null`.
pub(crate) fn shown(parts: [(&str, Option<String>); 5]) -> Map<String, Value> {
    let cut = |text: String| excerpt(&text, MAX_SHOWN_CHARS).into_owned();
    parts.into_iter().map(|(name, text)| (name.to_owned(), text.map(cut).into())).collect()
}
