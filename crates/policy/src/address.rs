//! An account's address.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A 32-byte account address, written in base58.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address([u8; 32]);

/// Text that is not an [`Address`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AddressError {
    /// It has a character outside the base58 alphabet.
    #[error("must be a Solana address, which never contains `{}`", found.escape_debug())]
    #[non_exhaustive]
    Character {
        /// The first such character.
        found: char,
    },
    /// It does not hold 32 bytes.
    #[error("must be a Solana address, which is 32 bytes (usually 43 or 44 characters)")]
    Length,
}

impl Address {
    /// The address with these bytes.
    pub const fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// Its bytes.
    pub const fn to_bytes(self) -> [u8; 32] {
        self.0
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let text = text.trim();
        if let Some(c) = text.chars().find(|&c| !c.is_ascii_alphanumeric() || "0OIl".contains(c)) {
            return Err(AddressError::Character { found: c });
        }
        let mut bytes = [0; 32];
        five8::decode_32(text, &mut bytes).map_err(|_| AddressError::Length)?;
        Ok(Self(bytes))
    }
}

impl TryFrom<String> for Address {
    type Error = AddressError;

    fn try_from(text: String) -> Result<Self, AddressError> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        let mut digits = [0; five8::BASE58_ENCODED_32_MAX_LEN];
        let length = five8::encode_32(&address.0, &mut digits);
        Self::from_utf8_lossy(&digits[..length.into()]).into_owned()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from(*self))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests;
