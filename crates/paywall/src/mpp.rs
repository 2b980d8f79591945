//! The `charge` intent of the Machine Payments Protocol, in pull mode: the buyer signs a transfer,
//! and the seller submits it.

use base64::Engine;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::authenticate;
use crate::fields::{self, address, malformed, string};
use crate::object::{Flaw, Object};
use crate::problem::Problem;
use crate::quoting::quoted;
use crate::wire::{BASE64, BASE64_URL, base58};
use crate::{Currency, Header, Network, Offer, Protocol};

const SCHEME: &str = "Payment";
const MAX_MEMO_BYTES: usize = 566;

/// Any other field may change who is paid, or how much.
const REQUEST_KEYS: [&str; 6] =
    ["amount", "currency", "description", "externalId", "methodDetails", "recipient"];
const DETAIL_KEYS: [&str; 8] = [
    "confidential",
    "decimals",
    "feePayer",
    "feePayerKey",
    "network",
    "recentBlockhash",
    "splits",
    "tokenProgram",
];

/// Each `Payment` challenge of a `WWW-Authenticate` header, as the JSON that echoes it.
pub(crate) fn challenges_in(header: &str) -> Vec<String> {
    let all = authenticate::read(header).into_iter();
    let as_json = |parameters: Vec<(String, String)>| {
        let members =
            parameters.into_iter().map(|(name, it)| format!("{}:{}", json!(name), json!(it)));
        format!("{{{}}}", members.collect::<Vec<_>>().join(","))
    };
    all.filter(|it| it.scheme.eq_ignore_ascii_case(SCHEME))
        .map(|it| as_json(it.parameters))
        .collect()
}

/// `sent_at` is by the seller's own clock, so that ours need not agree with it.
pub(crate) fn judge(
    json: &str,
    ours: &Network,
    sent_at: Option<Timestamp>,
) -> Result<Offer, Problem> {
    let challenge = Object::parse(json).map_err(|flaw| Problem::Unreadable(flaw.to_string()))?;
    let method = string(&challenge, "method", "payment method")?;
    if method != "solana" {
        return Err(Problem::OtherNetwork { theirs: method, ours: ours.name().to_owned() });
    }
    let request = request(&challenge).map_err(|flaw| malformed("`request`", flaw.to_string()))?;
    let details = request.raw("methodDetails").map(Object::parse).transpose();
    let details =
        details.map_err(|flaw| malformed("`methodDetails`", flaw.to_string()))?.unwrap_or_default();
    let network = network(&details);
    if !ours.is_called(&network) {
        return Err(Problem::OtherNetwork { theirs: network, ours: ours.name().to_owned() });
    }
    let intent = string(&challenge, "intent", "intent")?;
    if intent != "charge" {
        return Err(Problem::OtherScheme { theirs: intent, ours: "charge" });
    }
    check_envelope(&challenge, sent_at)?;
    check_understood(&request, &details)?;

    let decimals = details.shown("decimals").map(|text| {
        text.parse()
            .map_err(|_| malformed("`decimals`", format!("{} is not a count", quoted(&text))))
    });
    let token_program =
        details.raw("tokenProgram").map(|_| address(&details, "tokenProgram", "token program"));
    Ok(Offer {
        protocol: Protocol::Mpp,
        currency: currency(&string(&request, "currency", "currency")?),
        decimals: decimals.transpose()?,
        token_program: token_program.transpose()?,
        units: fields::units(&request, "amount")?,
        recipient: address(&request, "recipient", "recipient")?,
        fee_payer: fee_payer(&details)?,
        memo: fields::memo(&request, "externalId", MAX_MEMO_BYTES)?,
        max_timeout: None,
        upfront: true,
        network,
        json: json.to_owned(),
    })
}

/// What a challenge says, payable or not, cut short.
pub(crate) fn describe(json: &str) -> Map<String, Value> {
    let challenge = Object::parse(json).unwrap_or_default();
    let request = request(&challenge).unwrap_or_default();
    let on_solana = |method: String| match method.as_str() {
        "solana" => network(&request.within(&["methodDetails"]).unwrap_or_default()),
        _ => method,
    };
    fields::shown([
        ("scheme", challenge.shown("intent")),
        ("network", challenge.shown("method").map(on_solana)),
        ("asset", request.shown("currency")),
        ("amount", request.shown("amount")),
        ("recipient", request.shown("recipient")),
    ])
}

/// The parts of a challenge that may say what is sold.
pub(crate) fn described_in(json: &str) -> [Object; 2] {
    let challenge = Object::parse(json).unwrap_or_default();
    let request = request(&challenge).unwrap_or_default();
    [challenge, request]
}

/// What pays `offer`, with its challenge echoed untouched.
pub(crate) fn credential(offer: &Offer, transaction: &[u8]) -> Object {
    let payload = json!({"type": "transaction", "transaction": BASE64.encode(transaction)});
    Object::default().with("challenge", &offer.json).with("payload", payload)
}

pub(crate) fn header(offer: &Offer, credential: &Object) -> Header {
    let name = header_name(&Object::parse(&offer.json).unwrap_or_default());
    Header { name, value: format!("{SCHEME} {}", BASE64_URL.encode(credential.to_string())) }
}

fn header_name(challenge: &Object) -> String {
    challenge.shown("header").unwrap_or_else(|| "authorization".to_owned()).to_ascii_lowercase()
}

/// In base64 over HTTP, and as it is over MCP.
fn request(challenge: &Object) -> Result<Object, Flaw> {
    match challenge.text("request") {
        Some(encoded) => Object::parse(BASE64_URL.decode(encoded).map_err(|_| Flaw::NotBase64)?),
        None => Object::parse(challenge.raw("request").unwrap_or_default()),
    }
}

fn network(details: &Object) -> String {
    details.shown("network").unwrap_or_else(|| "mainnet".to_owned())
}

/// Whether the seller could take a credential for this challenge.
fn check_envelope(challenge: &Object, sent_at: Option<Timestamp>) -> Result<(), Problem> {
    if string(challenge, "id", "id")?.is_empty() {
        return Err(malformed("id", "is empty"));
    }
    let expires = challenge.text("expires").and_then(|it| it.parse::<Timestamp>().ok());
    if expires.zip(sent_at).is_some_and(|(expires, sent_at)| expires < sent_at) {
        return Err(malformed("challenge", "had expired when it was sent"));
    }
    match header_name(challenge).as_str() {
        "authorization" | "payment-authorization" => Ok(()),
        other => Err(Problem::Needs(format!("the payment in the header {}", quoted(other)))),
    }
}

fn check_understood(request: &Object, details: &Object) -> Result<(), Problem> {
    fields::check_unsplit(details)?;
    if details.raw("confidential").is_some_and(|it| it != "false") {
        return Err(Problem::Needs("a confidential transfer".to_owned()));
    }
    for (object, known) in [(request, &REQUEST_KEYS[..]), (details, &DETAIL_KEYS)] {
        let is_unknown = |(key, json): &(&str, &str)| !known.contains(key) && *json != "null";
        if let Some((key, _)) = object.members().find(is_unknown) {
            return Err(Problem::Needs(format!("the field {}", quoted(key))));
        }
    }
    Ok(())
}

fn currency(text: &str) -> Currency {
    match base58(text) {
        Some(mint) => Currency::Mint(mint),
        None if text.eq_ignore_ascii_case("sol") => Currency::Sol,
        None => Currency::Symbol(text.to_owned()),
    }
}

fn fee_payer(details: &Object) -> Result<Option<[u8; 32]>, Problem> {
    match details.raw("feePayer") {
        None | Some("false") => Ok(None),
        Some("true") if details.raw("feePayerKey").is_none() => Err(Problem::NoFeePayer),
        Some("true") => address(details, "feePayerKey", "fee payer").map(Some),
        Some(other) => {
            Err(malformed("`feePayer`", format!("{} is not true or false", quoted(other))))
        }
    }
}
