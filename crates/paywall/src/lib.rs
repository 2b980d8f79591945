//! What a seller asks in an HTTP 402 or a paid MCP tool, and what it says once paid, as plain data.
//!
//! A [`Challenge`] is read from a response and gives the [`Offer`]s that can be paid on a
//! [`Network`]. The caller picks one and signs a transfer, and the challenge wraps that in a
//! [`Header`]. A [`Receipt`] is the seller's account of what happened next. This crate speaks x402
//! versions 1 and 2 with the `exact` scheme and the Machine Payments Protocol with the `charge`
//! intent, on Solana. It does no I/O and holds no key.
//!
//! ```
//! use paywall::{Challenge, Headers, Network};
//!
//! let body = br#"{"x402Version": 1, "accepts": [{
//!     "scheme": "exact", "network": "solana-devnet", "maxAmountRequired": "2500",
//!     "asset": "4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU",
//!     "payTo": "US517G5965aydkZ46HS38QLi7UQiSojurfbQfKCELFx",
//!     "extra": {"feePayer": "YMN9Qj5jPNp7j14VPcML1B6xGgcPWVZUGLFU3Mnyfaf"}
//! }]}"#;
//! let challenge = Challenge::read(&Headers::new(), body)?;
//!
//! let devnet = Network::new("devnet", "EtWTRABZaYq6iMfeYKouRu166VU2xqa1wcaWoxPkrZBG");
//! let offers = challenge.offers(&devnet);
//! assert_eq!(offers[0].units, 2500);
//!
//! let (transaction, id) = (b"partly signed", "5f0c2a9e41d7b3680e9a7c15d2f4b8a3");
//! assert_eq!(challenge.payment(&offers[0], transaction, id).name, "x-payment");
//!
//! let mainnet = Network::new("mainnet-beta", "5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d");
//! assert_eq!(challenge.refusal(&mainnet, |_| None).details["reason"], "other_network");
//! # Ok::<(), errors_core::ToolChainError>(())
//! ```

mod authenticate;
mod catalog;
mod challenge;
mod description;
mod fields;
mod limits;
mod mpp;
mod network;
mod object;
mod offer;
mod payment;
mod problem;
mod quoting;
mod receipt;
mod sign_in;
#[cfg(test)]
mod tests;
mod tool;
mod unreadable;
mod wire;
mod x402;

pub use catalog::Entry;
pub use challenge::Challenge;
pub use description::Description;
pub use network::Network;
pub use offer::{Currency, Offer, Protocol};
pub use payment::Header;
pub use receipt::Receipt;
pub use sign_in::SignIn;
pub use tool::ToolResponse;
pub use wire::{HEADERS, Headers};
