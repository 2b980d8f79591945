//! Everything here goes through the public interface.

mod any_input;
mod charges;
mod offers;
mod paying;
mod reading;
mod tools;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{Challenge, Header, Headers, Network};

const DEVNET: &str = "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1";
const ID: &str = "00112233445566778899aabbccddeeff";

fn address(byte: u8) -> String {
    bs58::encode([byte; 32]).into_string()
}

fn sandbox() -> Network {
    Network::new("sandbox", &address(9))
}

fn offer() -> Value {
    json!({
        "scheme": "exact", "network": DEVNET, "amount": "1000", "asset": address(1),
        "payTo": address(2), "maxTimeoutSeconds": 60, "extra": { "feePayer": address(3) },
    })
}

/// The usual offer with one value set, at a path such as `extra.memo`.
fn offer_with(path: &str, value: Value) -> Value {
    let mut offer = offer();
    *path.split('.').fold(&mut offer, |at, key| &mut at[key]) = value;
    offer
}

fn header(name: &str, value: impl Into<String>) -> Headers {
    Headers::from([(name.to_owned(), value.into())])
}

fn encoded(name: &str, json: impl ToString) -> Headers {
    header(name, BASE64_STANDARD.encode(json.to_string()))
}

fn read(json: impl ToString) -> Challenge {
    let json = json.to_string();
    Challenge::read(&encoded("payment-required", &json), b"").expect(&json)
}

fn offering(offers: &[Value]) -> Challenge {
    read(json!({ "x402Version": 2, "accepts": offers }))
}

fn decoded(header: &Header) -> String {
    String::from_utf8(BASE64_STANDARD.decode(&header.value).unwrap()).unwrap()
}
