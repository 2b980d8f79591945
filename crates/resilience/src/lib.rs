//! Retry with jitter, a circuit breaker and fallbacks, under one deadline.
//!
//! The code nearest the wire says what a failure means, in a
//! [`ToolChainError`](errors_core::ToolChainError). This crate alone acts on that: it repeats only
//! what is retryable and had no effect, and marks what it gave up on, so that retries nested inside
//! retries never multiply. It reads only tokio's clock, so it runs on a paused runtime too.
//!
//! ```
//! use std::time::Duration;
//!
//! use errors_core::{ErrorCode, ToolChainError};
//! use resilience::{Breaker, Deadline, Retry};
//!
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() -> errors_core::Result<()> {
//! let breaker = Breaker::default();
//! let deadline = Deadline::after(Duration::from_secs(30));
//!
//! let permit = breaker.admit()?;
//! let outcome = Retry::default()
//!     .run(deadline, |attempt| async move {
//!         match attempt.number() {
//!             1 => Err(ToolChainError::new(ErrorCode::NetworkError, "Refused").into()),
//!             _ => Ok("forecast"),
//!         }
//!     })
//!     .await;
//! if outcome.is_ok() { permit.succeeded() } else { permit.failed() }
//!
//! assert_eq!(outcome?, "forecast");
//! # Ok(())
//! # }
//! ```

mod breaker;
mod deadline;
mod failure;
mod fallback;
mod retry;
mod ticks;

pub use breaker::{Breaker, BreakerState, CircuitOpen, Permit};
pub use deadline::Deadline;
pub use failure::Failure;
pub use fallback::fall_back;
pub use retry::{Attempt, Retry};
pub use ticks::ticks;
