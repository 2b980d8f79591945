//! Where the protocols put their messages in HTTP, and how their values are spelled.

use std::collections::BTreeMap;

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};

use crate::limits::MAX_BYTES;
use crate::{
    object::{Flaw, Object},
    unreadable::Unreadable,
};

/// A response's headers, by lower-case name.
pub type Headers = BTreeMap<String, String>;

/// The protocols' own response headers, in lower case. They are of no use to an agent.
pub const HEADERS: &[&str] = &[CHALLENGE, RESULTS[0], RESULTS[1], MPP_RECEIPT];

pub(crate) const MPP_RECEIPT: &str = "payment-receipt";
pub(crate) const CHALLENGE: &str = "payment-required";
pub(crate) const RESULTS: [&str; 2] = ["payment-response", "x-payment-response"];

pub(crate) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub(crate) const BASE64_URL: GeneralPurpose = GeneralPurpose::new(
    &alphabet::URL_SAFE,
    GeneralPurposeConfig::new()
        .with_encode_padding(false)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A version of x402.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Version {
    V1,
    V2,
}

impl Version {
    pub(crate) fn amount_key(self) -> &'static str {
        match self {
            Self::V1 => "maxAmountRequired",
            Self::V2 => "amount",
        }
    }
}

/// The challenge in a response, from its header or else its body. `None` if it has none.
pub(crate) fn find_challenge(headers: &Headers, body: &[u8]) -> Result<Option<Object>, Unreadable> {
    if let Some(header) = headers.get(CHALLENGE) {
        return decode_header(header).map(Some);
    }
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    // Any page may come with a 402. Only one that names the protocol can be a broken challenge.
    let marker = br#""x402Version""#;
    if !body.trim_ascii_start().starts_with(b"{")
        || !body.windows(marker.len()).any(|window| window == marker)
    {
        return Ok(None);
    }
    if body.len() > MAX_BYTES {
        return Err(Unreadable::TooLarge(body.len()));
    }
    Ok(Some(Object::parse(body)?))
}

pub(crate) fn decode_header(value: &str) -> Result<Object, Unreadable> {
    if value.len() > MAX_BYTES {
        return Err(Unreadable::TooLarge(value.len()));
    }
    Ok(Object::parse(BASE64.decode(value.trim()).map_err(|_| Flaw::NotBase64)?)?)
}

/// The `N` bytes that `text` spells in base58. Decoding stops at the first byte too many.
pub(crate) fn base58<const N: usize>(text: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    (bs58::decode(text).onto(&mut bytes).ok()? == N).then_some(bytes)
}
