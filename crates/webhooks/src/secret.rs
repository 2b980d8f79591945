//! The symmetric signatures of the Standard Webhooks specification.

use std::ops::RangeInclusive;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, Mac};
use sha2::Sha256;

const KEY_BYTES: RangeInclusive<usize> = 24..=64;

/// The key that a receiver checks signatures with. It cannot be printed.
#[derive(Clone)]
pub struct Secret(Hmac<Sha256>);

/// Text that is not a [`Secret`]. The message does not repeat it.
#[derive(Debug, thiserror::Error)]
#[error("must be `whsec_` and then 24 to 64 random bytes in base64")]
#[non_exhaustive]
pub struct SecretError;

/// The prefix may be left out, as the specification's libraries allow.
impl FromStr for Secret {
    type Err = SecretError;

    fn from_str(text: &str) -> Result<Self, SecretError> {
        let key = STANDARD.decode(text.strip_prefix("whsec_").unwrap_or(text)).ok();
        let key = key.filter(|key| KEY_BYTES.contains(&key.len())).ok_or(SecretError)?;
        Hmac::new_from_slice(&key).map(Self).map_err(|_| SecretError)
    }
}

impl Secret {
    /// The value of `webhook-signature`.
    pub(crate) fn sign(&self, id: &str, seconds: i64, body: &str) -> String {
        let mac = self.0.clone().chain_update(format!("{id}.{seconds}.")).chain_update(body);
        format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes()))
    }
}

#[cfg(test)]
mod tests;
