//! The checks that an entry of an x402 challenge passes to become an offer.

use std::time::Duration;

use serde_json::{Map, Value};

use crate::fields::{self, address, malformed, string};
use crate::object::Object;
use crate::problem::Problem;
use crate::quoting::quoted;
use crate::wire::Version;
use crate::{Currency, Network, Offer, Protocol};

const MAX_MEMO_BYTES: usize = 256;

pub(crate) fn judge(json: &str, version: Version, ours: &Network) -> Result<Offer, Problem> {
    let entry = Object::parse(json).map_err(|flaw| Problem::Unreadable(flaw.to_string()))?;
    let Some(network) = entry.shown("network") else {
        return Err(Problem::Unreadable("names no network".to_owned()));
    };
    if !ours.answers_to(&network) {
        return Err(Problem::OtherNetwork { theirs: network, ours: ours.name().to_owned() });
    }
    let scheme = string(&entry, "scheme", "scheme")?;
    if scheme != "exact" {
        return Err(Problem::OtherScheme { theirs: scheme, ours: "exact" });
    }

    let units = fields::units(&entry, version.amount_key())?;
    let mint = address(&entry, "asset", "asset")?;
    let recipient = address(&entry, "payTo", "recipient")?;
    let extra = Object::parse(entry.raw("extra").ok_or(Problem::NoFeePayer)?)
        .map_err(|flaw| malformed("`extra`", flaw.to_string()))?;
    extra.raw("feePayer").ok_or(Problem::NoFeePayer)?;
    let fee_payer = address(&extra, "feePayer", "fee payer")?;
    let memo = fields::memo(&extra, "memo", MAX_MEMO_BYTES)?;
    check_transfer(&extra)?;
    let seconds = entry.shown("maxTimeoutSeconds").and_then(|seconds| seconds.parse().ok());
    Ok(Offer {
        protocol: Protocol::X402,
        currency: Currency::Mint(mint),
        decimals: None,
        token_program: None,
        units,
        recipient,
        fee_payer: Some(fee_payer),
        memo,
        max_timeout: seconds.map(Duration::from_secs),
        upfront: is_upfront(&extra)?,
        network,
        json: json.to_owned(),
    })
}

/// What an entry says, payable or not, cut short.
pub(crate) fn describe(json: &str, version: Version) -> Map<String, Value> {
    let entry = Object::parse(json).unwrap_or_default();
    fields::shown([
        ("scheme", entry.shown("scheme")),
        ("network", entry.shown("network")),
        ("asset", entry.shown("asset")),
        ("amount", entry.shown(version.amount_key())),
        ("recipient", entry.shown("payTo")),
    ])
}

/// Whether one plain transfer in a version 0 transaction is what the seller wants.
fn check_transfer(extra: &Object) -> Result<(), Problem> {
    fields::check_unsplit(extra)?;
    let versions = extra.raw("transactionVersions").map(|_| extra.items("transactionVersions"));
    if versions.is_some_and(|listed| listed.is_none_or(|listed| !listed.contains(&"0"))) {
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
