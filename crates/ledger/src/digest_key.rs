//! The keyed digests that a payment's transaction carries, so that a ledger which has lost the
//! payment can recognize a repeat of it. To anyone without the key they are random bytes.
//!
//! | Bytes | Digest of |
//! |---|---|
//! | 10 | The agent and its idempotency key |
//! | 3 | Those ten bytes, which shows that this key made them |
//! | 3 | The agent, the payee and the amount |
//! | 8 | The payee and the reference |
//!
//! A transfer has all 24 as the seed of the account that it opens, and a purchase has the first 16
//! as its memo, or as the start of an address that it names. Where the seller allows neither, there
//! is room only for a [`ComputeMark`].

use std::fmt;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hmac::{Hmac, Mac};
use policy::Address;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Agent, IdempotencyKey, Seed, Session};

/// The compute prices of a [`ComputeMark`]. Other clients offer 1, and sellers take at most 10,000.
const PRICES: std::ops::RangeInclusive<u64> = 2..=10_000;
/// Of a mark's remainder, this many values tell keys apart. The rest show who made the mark.
const KEY_VALUES: u32 = 16;

/// The key of the digests. It comes from the wallet's signature of [`Self::MESSAGE`], so a new
/// ledger can make it again.
#[derive(Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct DigestKey(pub(crate) String);

/// A digest in a transaction's compute budget, for one that has no other room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ComputeMark {
    /// The price of a compute unit, in micro-lamports.
    pub price: u64,
    /// What the compute limit leaves when it is divided by [`Self::MODULUS`].
    pub remainder: u32,
}

/// What a transaction shows of the payment that it made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Digests {
    pub(crate) key: String,
    pub(crate) agent: Option<String>,
    pub(crate) reference: Option<String>,
}

impl ComputeMark {
    /// A mark raises the compute limit by less than this.
    pub const MODULUS: u32 = 2048;

    /// The mark that a transaction with this price and this compute limit has, if it has one.
    pub fn new(price: u64, limit: u32) -> Self {
        Self { price, remainder: limit % Self::MODULUS }
    }
}

impl DigestKey {
    /// No Solana message starts with its first byte, so signing it can move nothing.
    pub const MESSAGE: &[u8] = b"\xffBursar: the key of payment digests, version 1";

    /// `signature` is the wallet's, of [`Self::MESSAGE`].
    pub fn from_signature(signature: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(signature)))
    }

    /// The key of the `former` wallet, as hex that only this key can [read](Self::unseal).
    pub fn seal(&self, former: Address, key: &Self) -> String {
        self.masked(former, &key.0).unwrap_or_default()
    }

    /// The key that [`Self::seal`] made `sealed` of.
    pub fn unseal(&self, former: Address, sealed: &str) -> Option<Self> {
        self.masked(former, sealed).map(Self)
    }

    /// A wallet takes over from another once, so no mask is used twice.
    fn masked(&self, former: Address, key: &str) -> Option<String> {
        let (key, mask) = (hex::decode(key).ok()?, self.mac(&json!(["former key", former])));
        let masked = Vec::from_iter(key.iter().zip(mask).map(|(byte, mask)| byte ^ mask));
        (key.len() == mask.len()).then(|| hex::encode(masked))
    }

    /// The memo of a purchase for which `units` are signed.
    pub fn memo(&self, session: &Session, units: u64) -> String {
        hex::encode(&self.all_of(session, units)[..16])
    }

    /// The same as an address, for a purchase whose transfer may name one more.
    pub fn address(&self, session: &Session, units: u64) -> Address {
        let mut bytes = self.mac(&json!(["address", session.id]));
        bytes
            .iter_mut()
            .zip(self.all_of(session, units))
            .take(16)
            .for_each(|(to, from)| *to = from);
        Address::from_bytes(bytes)
    }

    /// `None` unless this key made `address`.
    pub fn read_address(&self, address: Address) -> Option<Digests> {
        self.read(&address.to_bytes()[..16])
    }

    /// The digest of a purchase whose seller fixes the memo.
    pub fn compute_mark(&self, session: &Session) -> ComputeMark {
        let number = self.number(&json!(["mark", self.of_session(session)]));
        let prices = PRICES.end() - PRICES.start() + 1;
        let price = PRICES.start() + u64::from(number / KEY_VALUES) % prices;
        self.checked_mark(price, number % KEY_VALUES, session.payee)
    }

    /// `None` unless this key made `seed`.
    pub fn read_seed(&self, seed: &Seed) -> Option<Digests> {
        self.read(&BASE64.decode(seed.as_str()).ok().filter(|bytes| bytes.len() == 24)?)
    }

    /// `None` unless this key made `memo`.
    pub fn read_memo(&self, memo: &str) -> Option<Digests> {
        self.read(&hex::decode(memo).ok().filter(|bytes| bytes.len() == 16)?)
    }

    /// `None` unless this key seems to have made `mark`. One in 128 of any others pass as well.
    pub fn read_mark(&self, mark: ComputeMark, payee: Address) -> Option<Digests> {
        let ours = self.checked_mark(mark.price, mark.remainder % KEY_VALUES, payee);
        let key = self.of_mark(mark, payee);
        (PRICES.contains(&mark.price) && mark == ours).then_some(Digests {
            key,
            agent: None,
            reference: None,
        })
    }

    /// The seed of the account that a transfer opens.
    pub(crate) fn seed(&self, session: &Session) -> Seed {
        Seed::new(BASE64.encode(self.all_of(session, session.terms.amount.units())))
    }

    pub(crate) fn of_key(&self, agent: &Agent, key: &IdempotencyKey) -> String {
        hex::encode(&self.mac(&json!(["key", agent, key]))[..10])
    }

    /// Each [`Digests::key`] that a transaction of `session` could show.
    pub(crate) fn keys_of(&self, session: &Session) -> Vec<String> {
        let mark = session.terms.kind.request().map(|_| self.compute_mark(session));
        let marked = mark.map(|mark| self.of_mark(mark, session.payee));
        [self.of_session(session)].into_iter().chain(marked).collect()
    }

    pub(crate) fn of_reference(&self, session: &Session) -> Option<String> {
        let invoice = session.terms.invoice()?;
        Some(hex::encode(&self.mac(&json!(["reference", session.payee, invoice]))[..8]))
    }

    pub(crate) fn of_agent(&self, key: &str, agent: &Agent, payee: Address, units: u64) -> String {
        hex::encode(&self.mac(&json!(["agent", key, agent, payee, units]))[..3])
    }

    fn of_session(&self, session: &Session) -> String {
        match &session.key {
            Some(key) => self.of_key(&session.agent, key),
            None => hex::encode(&self.mac(&json!(["session", session.id]))[..10]),
        }
    }

    fn all_of(&self, session: &Session, units: u64) -> Vec<u8> {
        let key = self.of_session(session);
        // Whether a payment has a reference does not show either.
        let none = || hex::encode(&self.mac(&json!(["no reference", key]))[..8]);
        let agent = self.of_agent(&key, &session.agent, session.payee, units);
        let reference = self.of_reference(session).unwrap_or_else(none);
        hex::decode(format!("{key}{}{agent}{reference}", self.check(&key))).unwrap_or_default()
    }

    fn read(&self, bytes: &[u8]) -> Option<Digests> {
        let part = |range| bytes.get(range).map(hex::encode);
        let key = part(0..10).filter(|key| Some(self.check(key)) == part(10..13))?;
        Some(Digests { key, agent: part(13..16), reference: part(16..24) })
    }

    fn check(&self, key: &str) -> String {
        hex::encode(&self.mac(&json!(["check", key]))[..3])
    }

    fn checked_mark(&self, price: u64, of_key: u32, payee: Address) -> ComputeMark {
        let check = self.number(&json!(["mark check", price, of_key, payee]));
        ComputeMark::new(price, check / KEY_VALUES * KEY_VALUES + of_key)
    }

    /// A mark has too few values to tell all keys apart, so it counts for one payee alone.
    fn of_mark(&self, mark: ComputeMark, payee: Address) -> String {
        hex::encode(&self.mac(&json!(["marked", mark.price, mark.remainder, payee]))[..10])
    }

    fn number(&self, parts: &Value) -> u32 {
        let [a, b, c, d, ..] = self.mac(parts);
        u32::from_be_bytes([a, b, c, d])
    }

    fn mac(&self, parts: &Value) -> [u8; 32] {
        // A key of one block is the only kind that cannot be refused.
        let mut block = [0; 64];
        block.iter_mut().zip(self.0.bytes()).for_each(|(to, from)| *to = from);
        let mac = <Hmac<Sha256> as Mac>::new(&block.into());
        mac.chain_update(parts.to_string()).finalize().into_bytes().into()
    }
}

impl fmt::Debug for DigestKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DigestKey").finish_non_exhaustive()
    }
}
