//! The offer that is paid is the one that the seller wrote and is sent back, and whatever is
//! refused is refused in one short line.

#![no_main]

use base64::prelude::{BASE64_STANDARD, Engine};
use paywall::{Challenge, Currency, Headers, Network, Offer, Protocol, Receipt};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

const GENESIS: &str = "EtWTRABZaYq6iMfeYKouRu166VU2xqa1wcaWoxPkrZBG";
const ID: &str = "00112233445566778899aabbccddeeff";

/// A challenge or a payment, as another reader sees it.
#[derive(Deserialize)]
struct Message {
    #[serde(rename = "x402Version")]
    version: u8,
    accepts: Option<Vec<Box<RawValue>>>,
    accepted: Option<Box<RawValue>>,
    payload: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Terms {
    scheme: String,
    network: String,
    amount: Option<Box<RawValue>>,
    max_amount_required: Option<Box<RawValue>>,
    asset: String,
    pay_to: String,
    extra: Extra,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Extra {
    fee_payer: String,
    memo: Option<String>,
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let header = |name: &str, value| Headers::from([(name.to_owned(), value)]);
    let encoded = BASE64_STANDARD.encode(bytes);

    check(&header("payment-required", encoded.clone()), b"", bytes);
    let other = header("www-authenticate", String::from_utf8_lossy(bytes).into_owned());
    check(&other, bytes, bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));

    let receipt = Receipt::read(&header("payment-response", encoded), bytes);
    assert!(receipt.refusal.is_none_or(|it| is_one_line(&it, 201)));
    assert!(receipt.transaction.is_none_or(|it| bs58::decode(it).into_vec().unwrap().len() == 64));
});

fn check(headers: &Headers, body: &[u8], json: &[u8]) {
    let devnet = Network::new("devnet", GENESIS);
    let error = match Challenge::read(headers, body) {
        Ok(challenge) => {
            let (offers, offered) =
                (challenge.offers(&devnet), challenge.offered(&devnet, |_| None));
            let payable = offered.as_array().unwrap().iter().filter(|it| it["problem"].is_null());
            assert_eq!(payable.count(), offers.len());
            let exact = offers.iter().filter(|offer| offer.protocol == Protocol::X402);
            exact.for_each(|offer| check_payment(&challenge, offer, json));
            challenge.refusal(&devnet, |_| None)
        }
        Err(error) => error,
    };
    assert!(error.details["reason"].is_string() && error.details["offered"].is_array());
    assert!(is_one_line(&error.message, 1000), "{:?}", error.message);
}

fn check_payment(challenge: &Challenge, offer: &Offer, json: &[u8]) {
    let asked: Message = serde_json::from_slice(json).unwrap();
    let entries = asked.accepts.unwrap();
    let written: Vec<&str> = entries.iter().map(|it| it.get()).collect();
    assert!(written.iter().any(|entry| states(entry, asked.version, offer)));

    let header = challenge.payment(offer, b"signed", ID);
    let sent: Message =
        serde_json::from_slice(&BASE64_STANDARD.decode(header.value).unwrap()).unwrap();
    assert_eq!(sent.version, asked.version);
    let payload: Value = sent.payload.unwrap().get().parse().unwrap();
    assert_eq!(payload["transaction"], BASE64_STANDARD.encode("signed"));
    if sent.version == 2 {
        let accepted = sent.accepted.unwrap();
        assert!(written.contains(&accepted.get()) && states(accepted.get(), 2, offer));
    }
}

/// Whether `entry` asks for this very transfer, on devnet.
fn states(entry: &str, version: u8, offer: &Offer) -> bool {
    let Ok(terms) = serde_json::from_str::<Terms>(entry) else { return false };
    let amount = if version == 1 { terms.max_amount_required } else { terms.amount };
    let amount = amount.and_then(|it| serde_json::from_str::<String>(it.get()).ok());
    let Currency::Mint(mint) = offer.currency else { return false };
    let addresses = [mint, offer.recipient, offer.fee_payer.unwrap()];
    terms.scheme == "exact"
        && ["solana-devnet", &format!("solana:{GENESIS:.32}")].contains(&&*terms.network)
        && offer.units > 0
        && amount.is_some_and(|it| it.trim_start_matches('0') == offer.units.to_string())
        && [terms.asset, terms.pay_to, terms.extra.fee_payer]
            == addresses.map(|it| bs58::encode(it).into_string())
        && terms.extra.memo.filter(|it| !it.is_empty()) == offer.memo
}

fn is_one_line(text: &str, most_chars: usize) -> bool {
    text.chars().count() <= most_chars && !text.contains(char::is_control)
}
