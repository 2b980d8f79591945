//! One error type that says what failed, in which file, whether money moved and what to do next.
//!
//! [`ToolChainError`] is written for a model to act on: it has a stable [`ErrorCode`], retry
//! advice, an [`Effect`] and a hint. It works with `?`, prints for people, and goes through serde
//! unchanged. This crate does no I/O and needs no runtime.
//!
//! ```
//! use errors_core::{ConfigValidationError, Effect, ErrorCode, ToolChainError, ValidationError};
//!
//! fn check(max_tokens: u32) -> Result<(), ConfigValidationError> {
//!     if max_tokens == 0 {
//!         let problem = ValidationError::new("config.max_tokens", "must be >= 1").with_value(0);
//!         return Err(ConfigValidationError::new("chat", vec![problem]).in_file("chat.yaml"));
//!     }
//!     Ok(())
//! }
//!
//! fn call() -> errors_core::Result<()> {
//!     check(0)?;
//!     Ok(())
//! }
//!
//! let error = call().unwrap_err();
//! assert_eq!(error.code, ErrorCode::ConfigValidationError);
//! assert_eq!(error.effect, Effect::None);
//!
//! let json = serde_json::to_string(&error)?;
//! assert_eq!(serde_json::from_str::<ToolChainError>(&json)?, error);
//! # Ok::<(), serde_json::Error>(())
//! ```

mod advice;
mod catalogue;
mod context;
mod envelope;
mod error;
#[doc(hidden)]
pub mod host;
mod printed;
mod redact;
mod suggest;

pub use advice::Advice;
pub use catalogue::{Category, ErrorCode, Explanation};
pub use context::{ConfigValidationError, FailedToolContext, ValidationError};
pub use envelope::Envelope;
#[doc(hidden)]
pub use error::Fix;
pub use error::{Cause, Effect, ErrorObject, NextCall, ToolChainError};
pub use printed::{excerpt, printable};
#[doc(hidden)]
pub use redact::UrlParts;
pub use redact::{REDACTED, Redactor};
#[doc(hidden)]
pub use suggest::nearest_names;

/// A result whose error is a [`ToolChainError`].
pub type Result<T, E = ToolChainError> = std::result::Result<T, E>;
