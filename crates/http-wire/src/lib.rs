//! Sends one HTTP request, for tools, RPC endpoints and webhooks alike.
//!
//! It decides nothing: it never follows a redirect or repeats a request. It is built on hyper and
//! not on reqwest, because reqwest has no way to end a flood of interim (1xx) replies.
//!
//! ```
//! use http_wire::{Client, Options, Request, WireErrorKind};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let url: url::Url = "http://127.0.0.1:0/".parse()?;
//! let client = Client::new(&url, Options::default())?;
//! let error = client.send(&Request::post_json(url, b"{}".into())).await.unwrap_err();
//! assert_eq!(error.kind, WireErrorKind::Connect);
//! # Ok(())
//! # }
//! ```

#![expect(clippy::exhaustive_enums, clippy::exhaustive_structs, reason = "only Bursar uses it")]

mod client;
mod connect;
mod error;
mod message;
mod resolver;

pub use client::{Client, Options, certificates};
pub use connect::is_proxied;
pub use error::{WireError, WireErrorKind};
pub use message::{Request, Response, body, chunks, length, retry_after, sender, whole};
pub use resolver::AddressFilter;
