//! One way to pay, and the checks that it passes to become one.

use std::time::Duration;

use errors_core::excerpt;
use serde_json::{Map, Value};

use crate::{
    Network,
    object::Object,
    problem::Problem,
    quoting::{MAX_SHOWN_CHARS, quoted},
    wire::{Version, base58},
};

const MAX_MEMO_BYTES: usize = 256;

/// A token transfer that the seller takes as payment.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Offer {
    /// The token's mint.
    pub mint: [u8; 32],
    /// The price in the token's base units; above zero.
    pub units: u64,
    /// The owner of the associated token account to pay.
    pub recipient: [u8; 32],
    /// Who signs last, pays the network's fee and submits. The caller must refuse its own key.
    pub fee_payer: [u8; 32],
    /// The memo that the transaction must carry, of 1 to 256 bytes. Without one it needs a nonce.
    pub memo: Option<String>,
    /// How long the seller may take to answer a payment, if it says.
    pub max_timeout: Option<Duration>,
    /// The seller takes the money before it does the work, and keeps it if the work fails.
    pub(crate) upfront: bool,
    pub(crate) network: String,
    /// The text from which all of the above was read.
    pub(crate) json: String,
}

impl Offer {
    pub(crate) fn judge(json: &str, version: Version, ours: &Network) -> Result<Self, Problem> {
        let entry = Object::parse(json).map_err(|flaw| Problem::Unreadable(flaw.to_string()))?;
        let Some(network) = entry.shown("network") else {
            return Err(Problem::Unreadable("names no network".to_owned()));
        };
        if !ours.answers_to(&network) {
            return Err(Problem::OtherNetwork { theirs: network, ours: ours.name().to_owned() });
        }
        let scheme = string(&entry, "scheme", "scheme")?;
        if scheme != "exact" {
            return Err(Problem::OtherScheme(scheme));
        }

        let units = units(&entry, version)?;
        let mint = address(&entry, "asset", "asset")?;
        let recipient = address(&entry, "payTo", "recipient")?;
        let extra = Object::parse(entry.raw("extra").ok_or(Problem::NoFeePayer)?)
            .map_err(|flaw| malformed("`extra`", flaw.to_string()))?;
        extra.raw("feePayer").ok_or(Problem::NoFeePayer)?;
        let fee_payer = address(&extra, "feePayer", "fee payer")?;
        let memo = memo(&extra)?;
        check_transfer(&extra)?;
        let upfront = is_upfront(&extra)?;
        let seconds = entry.shown("maxTimeoutSeconds").and_then(|seconds| seconds.parse().ok());
        let (max_timeout, json) = (seconds.map(Duration::from_secs), json.to_owned());
        Ok(Self { mint, units, recipient, fee_payer, memo, max_timeout, upfront, network, json })
    }
}

/// What an entry says, payable or not, cut short. What it does not say is `null`.
pub(crate) fn describe(json: &str, version: Version) -> Map<String, Value> {
    let entry = Object::parse(json).unwrap_or_default();
    let keys = [
        ("scheme", "scheme"),
        ("network", "network"),
        ("asset", "asset"),
        ("amount", version.amount_key()),
        ("recipient", "payTo"),
    ];
    let shown = |key| entry.shown(key).map(|text| excerpt(&text, MAX_SHOWN_CHARS).into_owned());
    keys.into_iter().map(|(name, key)| (name.to_owned(), shown(key).into())).collect()
}

fn malformed(part: &'static str, fault: impl Into<String>) -> Problem {
    Problem::Malformed { part, fault: fault.into() }
}

fn string(object: &Object, key: &str, part: &'static str) -> Result<String, Problem> {
    let json = object.raw(key).ok_or_else(|| malformed(part, "is missing"))?;
    object.text(key).ok_or_else(|| malformed(part, format!("{} is not a string", quoted(json))))
}

fn address(object: &Object, key: &str, part: &'static str) -> Result<[u8; 32], Problem> {
    let text = string(object, key, part)?;
    base58(&text).ok_or_else(|| malformed(part, format!("{} is not an address", quoted(&text))))
}

fn units(entry: &Object, version: Version) -> Result<u64, Problem> {
    let text = string(entry, version.amount_key(), "amount")?;
    let digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let fault = match text.parse() {
        _ if !digits => "is not a whole number of base units",
        Err(_) => "is more than a token account can hold",
        Ok(0) => "is zero",
        Ok(units) => return Ok(units),
    };
    Err(malformed("amount", format!("{} {fault}", quoted(&text))))
}

fn memo(extra: &Object) -> Result<Option<String>, Problem> {
    if extra.raw("memo").is_none() {
        return Ok(None);
    }
    let memo = string(extra, "memo", "memo")?;
    match memo.len() {
        // Facilitators take an empty memo for none.
        0 => Ok(None),
        1..=MAX_MEMO_BYTES => Ok(Some(memo)),
        n => Err(malformed("memo", format!("has {n} bytes, and the limit is {MAX_MEMO_BYTES}"))),
    }
}

/// Whether one plain transfer in a version 0 transaction is what the seller wants.
fn check_transfer(extra: &Object) -> Result<(), Problem> {
    let absent_or = |key, fits: fn(Vec<&str>) -> bool| {
        extra.raw(key).is_none() || extra.items(key).is_some_and(fits)
    };
    if !absent_or("splits", |splits| splits.is_empty()) {
        return Err(Problem::Needs("a payment split between recipients".to_owned()));
    }
    if !absent_or("transactionVersions", |versions| versions.contains(&"0")) {
        return Err(Problem::Needs("a transaction version other than 0".to_owned()));
    }
    match extra.shown("assetTransferMethod").as_deref() {
        None | Some("default") => Ok(()),
        Some(other) => Err(Problem::Needs(format!("the transfer method {}", quoted(other)))),
    }
}

fn is_upfront(extra: &Object) -> Result<bool, Problem> {
    match extra.shown("paymentFlow").as_deref() {
        None | Some("authorization") => Ok(false),
        Some("upfront") => Ok(true),
        Some(other) => Err(Problem::Needs(format!("the payment flow {}", quoted(other)))),
    }
}
