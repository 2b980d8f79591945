//! What carries a payment, and what x402 puts in it.

use std::fmt;

use base64::Engine;
use serde_json::{Value, json};

use crate::{
    Offer,
    object::Object,
    wire::{BASE64, Version},
};

const IDENTIFIER: &str = "payment-identifier";
/// Coinbase's facilitator refuses a payment that echoes a longer one.
const DESCRIPTION_CHARS: usize = 500;

/// The most that is echoed of each optional part. Many servers take a header of only 8 KiB.
const RESOURCE_BYTES: usize = 2048;
const EXTENSIONS_BYTES: usize = 2048;

/// A request header that pays, or for a tool an entry of the call's `_meta`. Whoever holds it can spend it, so `Debug` hides the value.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The name, in lower case.
    pub name: String,
    /// The value: ASCII for a header, and JSON for a tool.
    pub value: String,
}

impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Header").field("name", &self.name).finish_non_exhaustive()
    }
}

pub(crate) fn header(version: Version, payment: &Object) -> Header {
    let name = match version {
        Version::V1 => "x-payment",
        Version::V2 => "payment-signature",
    };
    Header { name: name.to_owned(), value: BASE64.encode(payment.to_string()) }
}

pub(crate) fn message(
    version: Version,
    challenge: &Object,
    offer: &Offer,
    transaction: &[u8],
    id: &str,
) -> Object {
    let message = match version {
        Version::V1 => v1(offer),
        Version::V2 => v2(challenge, offer, id),
    };
    message.with("payload", json!({ "transaction": BASE64.encode(transaction) }))
}

fn v1(offer: &Offer) -> Object {
    Object::default()
        .with("x402Version", 1)
        .with("scheme", json!("exact"))
        .with("network", json!(offer.network))
}

fn v2(challenge: &Object, offer: &Offer, id: &str) -> Object {
    let mut message = Object::default().with("x402Version", 2).with("accepted", &offer.json);
    let resource = challenge.raw("resource");
    let resource =
        resource.map(|it| shortened(it).map_or_else(|| it.to_owned(), |it| it.to_string()));
    // A seller remembers a buyer by the URL.
    let url_alone = || {
        Some(
            Object::default().with("url", challenge.within(&["resource"])?.raw("url")?).to_string(),
        )
    };
    let fits = |it: &String| it.len() <= RESOURCE_BYTES;
    if let Some(resource) = resource.filter(fits).or_else(|| url_alone().filter(fits)) {
        message = message.with("resource", resource);
    }
    if let Some(extensions) = challenge.raw("extensions") {
        let extensions =
            identified(extensions, id).map_or_else(|| extensions.to_owned(), |it| it.to_string());
        message = match extensions.len() <= EXTENSIONS_BYTES {
            true => message.with("extensions", extensions),
            false => message.with("extensions", fewer(&extensions)),
        };
    }
    message
}

/// `resource` with only the start of its description, if that is too long. The length is counted
/// as JavaScript counts it, which is the stricter way.
fn shortened(resource: &str) -> Option<Object> {
    let resource = Object::parse(resource).ok()?;
    let (description, mut length) = (resource.text("description")?, 0);
    let (cut, _) = description.char_indices().find(|(_, character)| {
        length += character.len_utf16();
        length > DESCRIPTION_CHARS
    })?;
    Some(resource.with("description", Value::from(&description[..cut])))
}

/// What a seller needs of `extensions`, which is our identifier, and the smallest others that fit.
fn fewer(extensions: &str) -> Object {
    let all = Object::parse(extensions).unwrap_or_default();
    let mut kept = Object::default();
    if let Some(info) = all.within(&[IDENTIFIER, "info"]) {
        kept = kept.with(IDENTIFIER, Object::default().with("info", info));
    }
    let mut others = Vec::from_iter(all.members().filter(|it| it.0 != IDENTIFIER));
    others.sort_by_key(|(key, json)| key.len() + json.len());
    let mut bytes = kept.to_string().len();
    let fitting = others.into_iter().take_while(|(key, json)| {
        bytes += key.len() + json.len() + r#","":"#.len();
        bytes <= EXTENSIONS_BYTES
    });
    fitting.fold(kept, |kept, (key, json)| kept.with(key, json))
}

/// `extensions` with our identifier, if they have a place for it. A payer may add to what the
/// seller wrote there but change none of it, so an identifier of the seller's own stays.
fn identified(extensions: &str, id: &str) -> Option<Object> {
    let extensions = Object::parse(extensions).ok()?;
    let extension = Object::parse(extensions.raw(IDENTIFIER)?).ok()?;
    let info = Object::parse(extension.raw("info")?).ok().filter(|it| it.raw("id").is_none())?;
    Some(extensions.with(IDENTIFIER, extension.with("info", info.with("id", Value::from(id)))))
}
