//! Sends the events in a ledger's outbox to their receivers, at least once.
//!
//! The ledger decides what is an event, who may send it now and when to try again. This crate
//! words it, signs it as the Standard Webhooks specification says, and posts it. A [`Sender`]
//! serves one receiver, so that none waits for another.
//!
//! ```
//! use ledger::{Subscription, Topic};
//! use webhooks::{Format, Sender};
//!
//! let subscription = Subscription::new("billing", None, [Topic::PaymentSettled].into());
//! let sender = Sender::new(subscription, "https://example.com/hook".parse()?, Format::Standard)
//!     .signing_with("whsec_YW4gZXhhbXBsZSwgYW5kIG5vIHNlY3JldA==".parse()?);
//! // Then, in a loop: `sender.send_due(&ledger).await`.
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod payload;
mod post;
mod secret;
mod sender;
mod slack;

pub use secret::{Secret, SecretError};
pub use sender::{Format, Sender};
