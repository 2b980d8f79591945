//! What sets a purchase apart from other payments: a request, a sponsor and a response.

use std::collections::BTreeMap;
use std::time::Duration;

use policy::{Address, Timestamp};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::TxSignature;

/// The worth of a response that says where the content is.
const REDIRECT: (u8, u64) = (2, 0);

/// The HTTP request that a payment is for, without its secrets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Purchase {
    /// The method, in upper case.
    pub method: String,
    /// The URL that the agent asked for.
    pub url: String,
    /// The SHA-256 of that URL's origin, in hex, because `url` lacks one that is a secret.
    pub origin: String,
    /// The SHA-256 of the request's body, in hex.
    pub body: String,
    /// The SHA-256 of the headers that can change the response, in hex. A ledger of format 1 has
    /// none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<String>,
    /// The host that asked to be paid, which a redirect may have led to.
    pub host: String,
}

/// The part of an attempt that a seller submits. Unless the attempt has a cost, another party also
/// pays its fee and signs last.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sponsored {
    /// Our token account, or for SOL our address, whose history has the transaction if it lands.
    pub account: Address,
    /// The hash of its message. No two attempts have the same, for they would be one transaction.
    pub message: String,
    /// The price that was signed, in the asset's smallest units.
    pub units: u64,
    /// When the call that takes it to the seller stops waiting for the response.
    pub awaited_until: Timestamp,
    /// Its id on the cluster, once that is proven.
    pub transaction: Option<TxSignature>,
    /// What `account` held when it was signed, and the slot at which that was read. A ledger of
    /// format 1 has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub balance: Option<(u64, u64)>,
}

/// What is known of the seller's response without reading it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Response {
    /// Its HTTP status.
    pub status: u16,
    /// The length of the stored body.
    pub bytes: u64,
    /// Whether that is all of it.
    pub extent: Extent,
    /// Whether the body is UTF-8.
    pub is_text: bool,
    /// Whether it has a `location` header.
    pub has_location: bool,
    /// When it was stored.
    pub at: Timestamp,
}

/// How much of a body arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Extent {
    /// All of it.
    Whole,
    /// As much as is ever stored.
    Capped,
    /// What came before the connection or the time ended.
    Cut,
}

/// A response's headers, and its body or a range of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Content {
    /// With names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The bytes.
    pub body: Vec<u8>,
}

impl Purchase {
    /// A request for which no host has yet asked to be paid.
    pub fn new(method: &str, origin: &str, url: String, headers: &[u8], body: &[u8]) -> Self {
        let [origin, headers, body] =
            [origin.as_bytes(), headers, body].map(|it| hex::encode(Sha256::digest(it)));
        Self {
            method: method.to_owned(),
            url,
            origin,
            body,
            headers: Some(headers),
            host: String::new(),
        }
    }

    /// That of a recovered purchase, of which the cluster shows nothing.
    pub fn unknown() -> Self {
        let [method, url, origin, body, host] = [""; 5].map(String::from);
        Self { method, url, origin, body, headers: None, host }
    }
}

impl Sponsored {
    /// One that nobody waits for, and whose id is not known yet.
    pub fn new(account: Address, message: String, units: u64) -> Self {
        let awaited_until = Timestamp::from_millis(0);
        Self { account, message, units, awaited_until, transaction: None, balance: None }
    }
}

impl Response {
    /// How long one that no purchase holds is kept, unless newer ones need its room.
    pub const CACHED: Duration = Duration::from_hours(1);
    /// A response is stored for at least this long. What is known of it stays for ever.
    pub const KEPT: Duration = Duration::from_hours(30 * 24);

    /// Whether it is what was bought, or says where that is.
    pub fn is_good(&self) -> bool {
        self.worth() >= REDIRECT
    }

    /// Of two redirects the later is nearer to the content. Of errors, the first says the most.
    pub(crate) fn replaces(&self, earlier: &Self) -> bool {
        self.worth() > earlier.worth() || [self.worth(), earlier.worth()] == [REDIRECT; 2]
    }

    fn worth(&self) -> (u8, u64) {
        match (self.status, self.extent) {
            (200..300, Extent::Cut) => (1, self.bytes),
            (200..300 | 304, _) => (3, 0),
            (300..400, _) if self.has_location => REDIRECT,
            _ => (0, 0),
        }
    }
}

impl Content {
    /// A response with these headers and this body.
    pub fn new(headers: BTreeMap<String, String>, body: Vec<u8>) -> Self {
        Self { headers, body }
    }
}
