//! Bursar as a library: a project's folder, turned into handles for its agents and its operator.
//!
//! A call made here takes the path that a call over MCP takes, so it meets every guard that the
//! `bursar` program has: the policy, trust, the rate of calls, each agent's tools, and the checks
//! for a lost ledger.
//!
//! ```
//! use runtime::{Bursar, Pay};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (project, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let bursar = Bursar::builder().project(project.path()).state_dir(state.path()).start()?;
//!
//! let amount = bursar.assets().parse_amount("0.01 SOL")?;
//! let order = Pay::new(amount, "SandboxVendor111111111111111111111111111111", "order-1");
//! assert!(bursar.agent("buyer")?.pay(&order).await?.paid);
//! # Ok(())
//! # }
//! ```

mod agent;
mod handle;

// The `bursar` program reads and explains the parts one by one. They may change in any release.
#[doc(hidden)]
pub mod project;
#[doc(hidden)]
#[expect(clippy::exhaustive_enums, clippy::exhaustive_structs, reason = "only Bursar uses it")]
pub mod settings;
#[doc(hidden)]
pub mod state;
#[doc(hidden)]
#[expect(clippy::exhaustive_structs, reason = "only Bursar uses it")]
pub mod trust;
#[doc(hidden)]
#[expect(clippy::exhaustive_enums, reason = "only Bursar uses it")]
pub mod wiring;

pub use agent::{Agent, Fetch, Fetched, Pay, Payment};
pub use errors_core;
pub use handle::{Builder, Bursar};
pub use ledger::{Actor, SessionId, Status, TxSignature};
pub use payments::Operator;
pub use policy::{Amount, Assets};

#[cfg(test)]
mod tests;
