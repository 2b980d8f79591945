//! One way to pay, in any protocol.

use std::time::Duration;

/// A transfer that the seller takes as payment.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Offer {
    /// Whose rules the transaction must follow.
    pub protocol: Protocol,
    /// What is paid.
    pub currency: Currency,
    /// The decimals that the seller takes the currency to have, if it says.
    pub decimals: Option<u8>,
    /// The program that the seller takes the token to have, if it says.
    pub token_program: Option<[u8; 32]>,
    /// The price in the currency's base units; above zero.
    pub units: u64,
    /// The wallet to pay, or for a token the owner of the associated account.
    pub recipient: [u8; 32],
    /// Who signs last and pays the network's fee, unless the buyer does. The caller must refuse its
    /// own key.
    pub fee_payer: Option<[u8; 32]>,
    /// The memo that the transaction must carry.
    pub memo: Option<String>,
    /// How long the seller may take to answer a payment, if it says.
    pub max_timeout: Option<Duration>,
    /// The seller takes the money before it does the work, and keeps it if the work fails.
    pub(crate) upfront: bool,
    pub(crate) network: String,
    /// The text from which all of the above was read.
    pub(crate) json: String,
}

/// A way to ask for payment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "whoever signs must handle every protocol")]
pub enum Protocol {
    /// x402's `exact` scheme. Without a memo of the seller's, the transaction needs one as a nonce.
    X402,
    /// The Machine Payments Protocol's `charge` intent. The transaction has no memo but the seller's.
    Mpp,
}

/// What an offer is priced in.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "whoever prices must handle every case")]
pub enum Currency {
    /// SOL.
    Sol,
    /// The token of this mint.
    Mint([u8; 32]),
    /// The token that the buyer knows by this name.
    Symbol(String),
}

impl Protocol {
    /// `x402` or `mpp`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::X402 => "x402",
            Self::Mpp => "mpp",
        }
    }
}
