//! Public text that goes on the cluster with a payment.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The memo program takes so long over each that a transaction has no time for more.
const MOST_OUTSIDE_ASCII: usize = 40;

/// One line of text, by which an exchange or a shop tells whose payment it has received.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Memo(String);

/// Why a payment cannot have a memo, or cannot do without one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MemoError {
    /// It would not fit into a transaction.
    #[error(
        "must have 1 to {} bytes, and at most {MOST_OUTSIDE_ASCII} characters outside ASCII",
        Memo::MOST_BYTES
    )]
    Length,
    /// It has a line break or another control character.
    #[error("must be one line, with no control character")]
    Control,
    /// The address is credited by memo, and the policy lists no contact with this one.
    #[error("must be that of the contact `{}`, or the money would reach another account", .0.join("` or `"))]
    NotTheContacts(Vec<String>),
}

impl Memo {
    /// As much as a transaction has room for, in UTF-8.
    pub const MOST_BYTES: usize = 200;

    /// Its text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Memo {
    type Err = MemoError;

    fn from_str(text: &str) -> Result<Self, MemoError> {
        match text.len() {
            0 => Err(MemoError::Length),
            length if length > Self::MOST_BYTES => Err(MemoError::Length),
            _ if text.chars().filter(|it| !it.is_ascii()).count() > MOST_OUTSIDE_ASCII => {
                Err(MemoError::Length)
            }
            _ if text.contains(char::is_control) => Err(MemoError::Control),
            _ => Ok(Self(text.to_owned())),
        }
    }
}

impl fmt::Display for Memo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
